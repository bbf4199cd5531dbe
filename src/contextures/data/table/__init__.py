"""Tables, texts among them: rows with named columns of mixed kinds."""
