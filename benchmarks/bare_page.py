"""The baseline for `browser.py`: a Streamlit page that only redraws 20,000 points."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

k = st.slider("Number of clusters", 1, 15, 3, key="k")
points = np.random.default_rng(0).normal(size=(20_000, 2)).astype(np.float32)
traces = [go.Scattergl(x=points[i::k, 0], y=points[i::k, 1], mode="markers") for i in range(k)]
st.plotly_chart(go.Figure(traces), key="points")
