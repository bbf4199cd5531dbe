"""The steps of a comparison with older rows."""
