"""Pure functions from results to HTML, SVG and matplotlib figures."""
