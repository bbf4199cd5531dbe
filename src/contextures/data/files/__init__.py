"""The file formats that several kinds of data, and their labels, share."""
