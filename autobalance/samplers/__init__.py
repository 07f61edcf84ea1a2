"""Oversamplers for imbalanced-learn pipelines, with the shared arguments `k`, `N` and `r`."""

from ._adan_smote import AdaNSMOTE
from ._bda_smote import BDASMOTE
from ._dbsmote import DBSMOTE
from ._geometric_smote import GeometricSMOTE
from ._kernel_adasyn import KernelADASYN
from ._mgs import MGS
from ._mwmote import MWMOTE
from ._nan_smote import NaNSMOTE
from ._polynom_fit_smote import PolynomFitSMOTE
from ._prowsyn import ProWSyn
from ._smote import SMOTE
from ._smote_ipf import SMOTEIPF
from ._smote_lof import SMOTELOF
from ._teacher_smote import TeacherSMOTE

__all__ = [
    "BDASMOTE",
    "DBSMOTE",
    "MGS",
    "MWMOTE",
    "SMOTE",
    "SMOTEIPF",
    "SMOTELOF",
    "AdaNSMOTE",
    "GeometricSMOTE",
    "KernelADASYN",
    "NaNSMOTE",
    "PolynomFitSMOTE",
    "ProWSyn",
    "TeacherSMOTE",
]
