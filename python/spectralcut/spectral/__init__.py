"""The building blocks of the two papers, for study and for new methods."""

from ._dcut import dcut_eigenpairs as dcut_eigenpairs
from ._dcut import gray_level_affinity as gray_level_affinity
from ._kernels import NystromPairs as NystromPairs
from ._kernels import chi2_kernel as chi2_kernel
from ._kernels import class_covariances as class_covariances
from ._kernels import nystrom as nystrom
from ._kernels import squared_kernel as squared_kernel
from ._kernels import wmd_kernel as wmd_kernel
