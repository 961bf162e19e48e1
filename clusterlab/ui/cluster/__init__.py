"""The controls and the headline of the Cluster page. Its plots are in `ui.views`."""
