"""Warnings to the user of a batch."""

import logging
from pathlib import Path

from .._io.atomic import move_to_backup

logger = logging.getLogger("spectralcut")


def back_up_edited_file(path: Path) -> None:
    backup = move_to_backup(path)
    logger.warning("%s is not as spectralcut wrote it, and is kept as %s", path, backup.name)
