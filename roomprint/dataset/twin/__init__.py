"""Simulated surveys: the papers' scenes, a building from its site file, and twins of real surveys."""

from roomprint.dataset.twin.building import twin_of_site
from roomprint.dataset.twin.fit import fit_twin
from roomprint.dataset.twin.simulation import Simulation, simulate
from roomprint.dataset.twin.twin import Twin

__all__ = ["Simulation", "Twin", "fit_twin", "simulate", "twin_of_site"]
