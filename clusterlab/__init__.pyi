from .analysis import Analysis as Analysis
from .analysis import analyze as analyze
from .analysis import load as load
from .arrays import pairwise_distances as pairwise_distances
from .arrays import silhouette_samples as silhouette_samples
from .estimators import DBSCAN as DBSCAN
from .estimators import HDBSCAN as HDBSCAN
from .estimators import Agglomerative as Agglomerative
from .estimators import Divisive as Divisive
from .estimators import FuzzyCMeans as FuzzyCMeans
from .estimators import GaussianMixture as GaussianMixture
from .estimators import KMeans as KMeans
from .estimators import KMedoids as KMedoids
from .estimators import LatentClass as LatentClass
from .estimators import Spectral as Spectral
from .export.formats import write_result as write_result
from .figures.heatmap import heatmap as heatmap
from .images import quantize_image as quantize_image
from .lessons.by_hand.worksheets import worksheet as worksheet
from .networks import analyze_network as analyze_network
from .preparation import download_embedding_model as download_embedding_model
from .runtime.errors import ClusterlabError as ClusterlabError
from .tables import Table as Table
from .tables import read_table as read_table

__version__: str
