"""The views of the Cluster page. Only the selected view is computed."""

from collections.abc import Callable

from clusterlab.analysis import Analysis
from clusterlab.methods import METHODS
from clusterlab.methods.dbscan import DBSCANModel
from clusterlab.methods.hdbscan import HDBSCANModel
from clusterlab.methods.hierarchy import HierarchicalModel
from clusterlab.methods.kmedoids import KMedoidsModel
from clusterlab.methods.latent_class import LatentClassModel
from clusterlab.methods.mixture import MixtureModel
from clusterlab.methods.spectral import SpectralModel
from clusterlab.ui import state
from clusterlab.ui.state.row_selection import PANEL_KEY
from clusterlab.ui.views import (
    cards,
    centers,
    density,
    k_selection,
    quality,
    soft,
    spectral,
    teaching,
    themes,
    trees,
)
from clusterlab.ui.views.heatmap import has_heatmap, render_heatmap
from clusterlab.ui.views.panel import View
from clusterlab.ui.widgets import controls

_SELECTION_VIEW = "selection"


def _match_models(*model_types: type) -> Callable[[Analysis], bool]:
    return lambda analysis: METHODS[analysis.method].model_type in model_types


def _takes_k(analysis: Analysis) -> bool:
    return METHODS[analysis.method].takes_k


def _has_themes(analysis: Analysis) -> bool:
    return analysis.prepared.data_kind.has_themes and analysis.k > 0


def _has_memberships(analysis: Analysis) -> bool:
    return analysis.fit.model.memberships is not None


# The first view that applies is the one that the page opens with.
VIEWS = {
    "theme_ranking": View("Themes by score", themes.render_theme_ranking, themes.has_theme_ranking),
    "themes": View("Themes and quotes", cards.render_cards, _has_themes),
    "choice": View(
        "Other ways to divide",
        k_selection.render_automatic_choice,
        lambda analysis: analysis.choice is not None,
    ),
    "hot_spots": View("Hot spots", density.render_hot_spots, density.has_hot_spots),
    "dendrogram": View(
        "Tree (dendrogram)", trees.render_dendrogram, _match_models(HierarchicalModel)
    ),
    "medoids": View("Medoid rows", centers.render_medoids, _match_models(KMedoidsModel)),
    "k_distance": View(
        "Radius (k-distance curve)", density.render_k_distance, _match_models(DBSCANModel)
    ),
    "strength": View("Membership strength", density.render_strength, _match_models(HDBSCANModel)),
    "anomalies": View(
        "Anomalies", density.render_anomalies, _match_models(DBSCANModel, HDBSCANModel)
    ),
    "eigenvalues": View("Eigenvalues", spectral.render_eigenvalues, _match_models(SpectralModel)),
    "graph": View("Graph of links", spectral.render_graph, _match_models(SpectralModel)),
    "embedding": View("Embedding", spectral.render_embedding, _match_models(SpectralModel)),
    "affinities": View("Affinity matrix", spectral.render_affinities, _match_models(SpectralModel)),
    "answers": View(
        "Answers of each class", soft.render_answer_heatmap, _match_models(LatentClassModel)
    ),
    "memberships": View("Membership heatmap", soft.render_membership_heatmap, _has_memberships),
    "ambiguous": View("Most ambiguous rows", soft.render_ambiguous_rows, _has_memberships),
    "mahalanobis": View(
        "Mahalanobis distances", soft.render_mahalanobis, _match_models(MixtureModel)
    ),
    "elbow": View("Elbow and silhouette", k_selection.render_elbow, _takes_k),
    "choosing_k": View("How many clusters?", k_selection.render_k_criteria, _takes_k),
    "cards": View(
        "Cards of the clusters",
        cards.render_cards,
        lambda analysis: analysis.k > 0 and not _has_themes(analysis),
    ),
    "teaching": View("Rows worth checking", teaching.render_teaching),
    "heatmap": View("Clustered heat map", render_heatmap, has_heatmap, is_full_width=True),
    "centres": View("Centres", centers.render_centers, centers.has_centers),
    "silhouettes": View("Silhouette plot", quality.render_silhouettes),
    "verdict": View("Are the groups real?", quality.render_verdict),
    "scores": View("Scores", quality.render_scores),
}


def select_view(analysis: Analysis, selection_view: View | None = None) -> View:
    """Render the view selector and return the selected view, which is stored per method.

    `selection_view` describes the selected rows. It is listed first, and a new selection opens it.
    """
    options, key = state.get_view_options(), f"view_{analysis.requested_settings.method}"
    views = {name: view for name, view in VIEWS.items() if view.is_applicable(analysis)}
    name = controls.get_view_option(key, dict.fromkeys(views, ""))
    if selection_view is not None:
        views = {_SELECTION_VIEW: selection_view} | views
        name = _SELECTION_VIEW if options.get(PANEL_KEY) else name

    def set_view(new_name: str) -> None:
        options[PANEL_KEY] = new_name == _SELECTION_VIEW
        if new_name != _SELECTION_VIEW:
            options[key] = new_name

    titles = {name: view.title for name, view in views.items()}
    kwargs = {"label_visibility": "collapsed", "width": 280, "icon": ":material/visibility:"}
    controls.render_selectbox("View", titles, name, set_view, key, **kwargs)
    return views[name]
