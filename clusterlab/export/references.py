"""Literature references for the methods paragraph."""

from clusterlab.analysis import Analysis
from clusterlab.methods import METHODS
from clusterlab.methods.hierarchy import HierarchicalModel

PAPERS = {
    "Arthur and Vassilvitskii 2007": "Arthur D, Vassilvitskii S (2007). k-means++: the advantages "
    "of careful seeding. Proceedings of the 18th ACM-SIAM Symposium on Discrete Algorithms, "
    "1027–1035.",
    "Bezdek 1981": "Bezdek JC (1981). Pattern Recognition with Fuzzy Objective Function "
    "Algorithms. Plenum Press, New York.",
    "Campello et al. 2013": "Campello RJGB, Moulavi D, Sander J (2013). Density-based clustering "
    "based on hierarchical density estimates. Advances in Knowledge Discovery and Data Mining "
    "(PAKDD), 160–172.",
    "Deerwester et al. 1990": "Deerwester S, Dumais ST, Furnas GW, Landauer TK, Harshman R (1990). "
    "Indexing by latent semantic analysis. Journal of the American Society for Information "
    "Science 41, 391–407.",
    "Dempster et al. 1977": "Dempster AP, Laird NM, Rubin DB (1977). Maximum likelihood from "
    "incomplete data via the EM algorithm. Journal of the Royal Statistical Society B 39, 1–38.",
    "Ester et al. 1996": "Ester M, Kriegel H-P, Sander J, Xu X (1996). A density-based algorithm "
    "for discovering clusters in large spatial databases with noise. Proceedings of the 2nd "
    "International Conference on Knowledge Discovery and Data Mining, 226–231.",
    "Gagolewski et al. 2016": "Gagolewski M, Bartoszuk M, Cena A (2016). Genie: a new, fast, and "
    "outlier-resistant hierarchical clustering algorithm. Information Sciences 363, 8–23.",
    "Gower 1971": "Gower JC (1971). A general coefficient of similarity and some of its "
    "properties. Biometrics 27, 857–871.",
    "Hennig 2007": "Hennig C (2007). Cluster-wise assessment of cluster stability. Computational "
    "Statistics & Data Analysis 52, 258–271.",
    "Hotelling 1933": "Hotelling H (1933). Analysis of a complex of statistical variables into "
    "principal components. Journal of Educational Psychology 24, 417–441.",
    "Kaufman and Rousseeuw 1990": "Kaufman L, Rousseeuw PJ (1990). Finding Groups in Data: An "
    "Introduction to Cluster Analysis. Wiley, New York.",
    "Lance and Williams 1967": "Lance GN, Williams WT (1967). A general theory of classificatory "
    "sorting strategies: 1. Hierarchical systems. The Computer Journal 9, 373–380.",
    "Lazarsfeld and Henry 1968": "Lazarsfeld PF, Henry NW (1968). Latent Structure Analysis. "
    "Houghton Mifflin, Boston.",
    "Lloyd 1982": "Lloyd SP (1982). Least squares quantization in PCM. IEEE Transactions on "
    "Information Theory 28, 129–137.",
    "Mahalanobis 1936": "Mahalanobis PC (1936). On the generalised distance in statistics. "
    "Proceedings of the National Institute of Sciences of India 2, 49–55.",
    "Ng et al. 2002": "Ng AY, Jordan MI, Weiss Y (2002). On spectral clustering: analysis and an "
    "algorithm. Advances in Neural Information Processing Systems 14, 849–856.",
    "Rousseeuw 1987": "Rousseeuw PJ (1987). Silhouettes: a graphical aid to the interpretation "
    "and validation of cluster analysis. Journal of Computational and Applied Mathematics 20, "
    "53–65.",
    "Sakoe and Chiba 1978": "Sakoe H, Chiba S (1978). Dynamic programming algorithm optimization "
    "for spoken word recognition. IEEE Transactions on Acoustics, Speech, and Signal Processing "
    "26, 43–49.",
    "Salton and Buckley 1988": "Salton G, Buckley C (1988). Term-weighting approaches in "
    "automatic text retrieval. Information Processing & Management 24, 513–523.",
    "Schubert and Rousseeuw 2021": "Schubert E, Rousseeuw PJ (2021). Fast and eager k-medoids "
    "clustering: O(k) runtime improvement of the PAM, CLARA, and CLARANS algorithms. Information "
    "Systems 101, 101804.",
    "Shi and Malik 2000": "Shi J, Malik J (2000). Normalized cuts and image segmentation. IEEE "
    "Transactions on Pattern Analysis and Machine Intelligence 22, 888–905.",
    "Sokal and Michener 1958": "Sokal RR, Michener CD (1958). A statistical method for evaluating "
    "systematic relationships. University of Kansas Science Bulletin 38, 1409–1438.",
    "Ward 1963": "Ward JH (1963). Hierarchical grouping to optimize an objective function. "
    "Journal of the American Statistical Association 58, 236–244.",
    "Zelnik-Manor and Perona 2004": "Zelnik-Manor L, Perona P (2004). Self-tuning spectral "
    "clustering. Advances in Neural Information Processing Systems 17, 1601–1608.",
}
"""Full references by in-text citation."""
SILHOUETTES, STABILITY, COMPONENTS = "Rousseeuw 1987", "Hennig 2007", "Hotelling 1933"
WORD_WEIGHTS, THEMES = "Salton and Buckley 1988", "Deerwester et al. 1990"
_METHOD_CITATIONS = {
    "kmeans": ["Lloyd 1982"],
    "kmedoids": ["Kaufman and Rousseeuw 1990", "Schubert and Rousseeuw 2021"],
    "divisive": ["Kaufman and Rousseeuw 1990"],
    "dbscan": ["Ester et al. 1996"],
    "hdbscan": ["Campello et al. 2013"],
    "spectral": ["Shi and Malik 2000", "Ng et al. 2002"],
    "mixture": ["Dempster et al. 1977"],
    "fuzzy": ["Bezdek 1981"],
    "smoothed": ["Ward 1963", "Lloyd 1982"],
    "latent": ["Lazarsfeld and Henry 1968"],
}
_LINKAGE_CITATIONS = {
    "ward": "Ward 1963",
    "average": "Sokal and Michener 1958",
    "genie": "Gagolewski et al. 2016",
}
_DEFAULT_LINKAGE_CITATION = "Lance and Williams 1967"
_OPTION_CITATIONS = {
    ("init", "k-means++"): "Arthur and Vassilvitskii 2007",
    ("affinity", "nearest_neighbors"): "Zelnik-Manor and Perona 2004",
}
_METRIC_CITATIONS = {
    "gower": "Gower 1971",
    "mahalanobis": "Mahalanobis 1936",
    "dtw": "Sakoe and Chiba 1978",
}


def format_method_citation(analysis: Analysis) -> str:
    """Format the citations for the method and its options as " (...)", or return ""."""
    fit, papers = analysis.fit.model, [*_METHOD_CITATIONS.get(analysis.method, ())]
    if isinstance(fit, HierarchicalModel) and fit.linkage_method:
        papers.append(_LINKAGE_CITATIONS.get(fit.linkage_method, _DEFAULT_LINKAGE_CITATION))
    options = METHODS[analysis.method].resolve_options(dict(analysis.settings.options))
    papers += [paper for option, paper in _OPTION_CITATIONS.items() if option in options.items()]
    return f" ({'; '.join(papers)})" if papers else ""


def format_metric_citation(analysis: Analysis) -> str:
    paper = _METRIC_CITATIONS.get(analysis.partition.space.metric)
    return f" ({paper})" if paper else ""


def find_cited_references(text: str) -> list[str]:
    """Return the references cited in `text`, in alphabetical order."""
    return [reference for citation, reference in PAPERS.items() if citation in text]
