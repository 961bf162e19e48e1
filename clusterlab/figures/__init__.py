"""Build plotly figures from results. Clusters are numbered from 1, and 0 is noise."""
