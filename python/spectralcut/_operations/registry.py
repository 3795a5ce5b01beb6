"""The list of operations. This module does not import NumPy, so that `--help` is fast."""

from typing import NamedTuple

from .._image.label_kind import LabelKind
from . import options


class OperationSpec(NamedTuple):
    """What is known about an operation before its module is imported."""

    options_type: type
    label_kind: LabelKind
    supports_shared_fit: bool = False  #: it is a `SupportsSharedFit`
    supports_batch: bool = True  #: its options can apply to more than one image


#: Each key is also the name of the module that defines the operation as `OPERATION`.
OPERATIONS = {
    "threshold": OperationSpec(options.ThresholdOptions, LabelKind.CLASSES, True),
    "binarize": OperationSpec(options.BinarizeOptions, LabelKind.BILEVEL),
    "segment": OperationSpec(options.SegmentOptions, LabelKind.CLASSES, True),
    "regions": OperationSpec(options.RegionOptions, LabelKind.REGIONS),
    "objects": OperationSpec(options.ObjectOptions, LabelKind.INSTANCES),
    "spots": OperationSpec(options.SpotOptions, LabelKind.INSTANCES),
    "select": OperationSpec(options.SelectOptions, LabelKind.MASK, supports_batch=False),
}
