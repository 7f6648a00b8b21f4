"""What antennas and undrawn walls add to a map: a direction from a transmitter, or a room, is shaded."""

from dataclasses import dataclass

import numpy as np

from roomprint.core.reads import Floats, Ints
from roomprint.dataset.twin.shadowing import SECTORS, Roughness


def sectors(points: Floats, sources: Floats) -> Ints:
    """[point, source], in which direction from the source each point lies."""
    east, north = ((points[:, None, axis] - sources[:, axis]).astype(np.float32) for axis in (0, 1))
    return (np.arctan2(north, east) * np.float32(SECTORS / (2 * np.pi)) + SECTORS).astype(np.uint8) % SECTORS


@dataclass(frozen=True, eq=False)
class Shadows:
    by_sector: Floats
    """[transmitter, sector] in dB."""
    by_room: Floats
    """[transmitter, room] in dB."""

    @classmethod
    def draw(cls, roughness: Roughness, transmitters: int, rooms: int, rng: np.random.Generator) -> Shadows:
        # Around a circle, a covariance's eigenvalues are its Fourier transform.
        sizes = np.sqrt(np.maximum(np.fft.rfft(roughness.between_sectors()).real, 0))
        by_sector = np.fft.irfft(np.fft.rfft(rng.standard_normal((transmitters, SECTORS))) * sizes)
        return cls(by_sector, roughness.room_db * rng.standard_normal((transmitters, rooms), np.float32))

    def db(self, sector: Ints, room: Ints, columns: Ints | slice = slice(None)) -> Floats:
        """[point, transmitter], given each point's sector around each of these transmitters, and its room."""
        transmitter = np.arange(len(self.by_sector))[columns]
        return self.by_sector[transmitter, sector] + self.by_room[transmitter, room[:, None]]

    def of_columns(self, columns: Ints) -> Shadows:
        return Shadows(self.by_sector[columns], self.by_room[columns])
