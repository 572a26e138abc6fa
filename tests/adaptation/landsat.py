"""Two Landsat 7 scenes of southern Mexico (USGS), with Chris Holden's training areas."""

from functools import cache

import numpy as np
import rasterio

from tests.data import real_file

SIDE = 250
HAZE_GAINS = np.array([0.8, 0.82, 0.85, 0.9, 0.93, 0.95, 1])
HAZE_OFFSETS = np.array([400, 300, 220, 150, 80, 50, 0])


@cache
def _pixels(name):
    with rasterio.open(real_file(f"scenes/{name}.tif")) as image:
        return image.read().reshape(image.count, -1).T.astype(float)


def landsat(year):
    """Each pixel's seven bands, and its cover: 0 where that is unknown or under cloud or shadow."""
    pixels = _pixels(f"landsat-{year}")
    covers = _pixels("training")[:, 0].astype(int)
    return pixels[:, :7], np.where(np.isin(pixels[:, 7], (2, 4)), 0, covers)
