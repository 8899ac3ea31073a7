"""GWAS summary statistics: from a header to a layout, to typed rows, to the statistics that the methods need."""
