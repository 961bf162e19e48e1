"""The app's entry point: `streamlit run app.py`, or the `clusterlab` command."""

from clusterlab.ui import shell

shell.run_app()
