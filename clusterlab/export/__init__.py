"""Export results as CSV, workbook, HTML report, slides, Newick tree or Python script."""
