"""A uniform medium and its true acoustic properties."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

SOUND_SPEED_M_S = 1540.0
SOUND_SPEED_MM_US = SOUND_SPEED_M_S / 1000


@dataclass(frozen=True)
class Tissue:
    """One-way loss is `db_cm_mhz * f ** exponent` dB/cm. `eac_db` is in dB re 1/cm3."""

    db_cm_mhz: float = 0.7
    esd_um: float = 120.0
    eac_db: float = 27.0
    exponent: float = 1.0

    def attenuation_db_cm(self, mhz: ArrayLike) -> np.ndarray:
        return self.db_cm_mhz * np.asarray(mhz, float) ** self.exponent

    def bsc(self, mhz: ArrayLike) -> np.ndarray:
        """In 1/(cm sr): k^4 a^6 n gamma^2 exp(-0.827 k^2 a^2) / 9, the Gaussian form factor for radius a."""
        wavenumber_per_cm = 2 * np.pi * np.asarray(mhz, float) / (SOUND_SPEED_MM_US / 10)
        radius_cm = self.esd_um / 2e4
        ka = wavenumber_per_cm * radius_cm
        return ka**4 * radius_cm**2 * 10 ** (self.eac_db / 10) * np.exp(-0.827 * ka**2) / 9

    def bsc_db(self, mhz: float) -> float:
        return float(10 * np.log10(self.bsc(mhz)))


# It differs from liver in every property, since equal media would hide most of an estimator's errors.
PHANTOM = Tissue(db_cm_mhz=0.45, esd_um=60.0, eac_db=39.0, exponent=1.1)
WALL = Tissue(db_cm_mhz=1.1, esd_um=170.0, eac_db=21.0)
