"""The app: the only part of clusterlab that imports Streamlit."""

from clusterlab.runtime.import_locks import enforce_parent_first_locking

# Both `clusterlab` and `streamlit run app.py` import this package before the rest of the app.
enforce_parent_first_locking()
