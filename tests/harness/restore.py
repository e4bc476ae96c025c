"""Writes an object from a backup or from another seed, in the way of the tools that do."""

from . import objects as o
from .api import ApiError


def _cleaned(obj, *kept):
    metadata = {
        key: value
        for key, value in obj["metadata"].items()
        if key in ("name", "namespace", "labels", "annotations", *kept)
    }
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


def as_velero_would(api, obj):
    """It adds labels, leaves what already exists, and puts managedFields back with a patch."""
    labels = {"velero.io/backup-name": "nightly", "velero.io/restore-name": "now"}
    try:
        api.create(o.merged(_cleaned(obj, "finalizers"), {"metadata": {"labels": labels}}))
    except ApiError as error:
        if error.code != 409:
            raise
        return
    try:
        api.patch(obj, {"metadata": {"managedFields": obj["metadata"].get("managedFields")}})
    except ApiError as error:
        if error.code != 404:  # a history is deleted as soon as it has been merged into its class's new one
            raise


def as_gardener_would(api, obj):
    """It keeps labels, annotations and the spec."""
    return api.create(_cleaned(obj))
