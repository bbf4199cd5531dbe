"""Finding the row that each label belongs to: for sheets, plain files, the page and Python."""
