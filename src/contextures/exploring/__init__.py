"""What can be seen in rows without any label: groups, a map, copies and odd rows."""
