"""Charts as SVG. All lengths are in points, and the browser draws the text, in any script."""
