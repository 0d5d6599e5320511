"""The figures of the paper that parkfed builds on."""

from typing import NamedTuple

CITATION = (
    'Molo, Carlini, Ciampi, Gennaro and Vadicamo, "Teacher-Student Models for AI Vision at the '
    'Edge: A Car SlotMatches Case Study", VISAPP 2024, doi 10.5220/0012376900003660'
)

Pair = tuple[float, float]
"""mAP50 and mAP50-95."""


class Camera(NamedTuple):
    own_supervised: Pair
    own_distilled: Pair
    all_supervised: Pair
    all_distilled: Pair
    oracle: Pair
    student: Pair


# Two columns each from Tables 1, 2 and 3.
CAMERAS = {
    "camera1": Camera((.95, .50), (.91, .45), (.70, .23), (.88, .37), (.60, .31), (.88, .37)),
    "camera2": Camera((.99, .77), (.99, .73), (.60, .20), (.77, .31), (.71, .42), (.88, .59)),
    "camera3": Camera((.99, .66), (.99, .60), (.79, .32), (.90, .43), (.80, .25), (.91, .39)),
    "camera4": Camera((.99, .66), (.99, .61), (.78, .35), (.92, .46), (.81, .24), (.86, .36)),
    "camera5": Camera((.99, .60), (.98, .55), (.79, .36), (.97, .47), (.77, .20), (.84, .29)),
    "camera6": Camera((.99, .64), (.99, .64), (.78, .36), (.91, .47), (.79, .23), (.86, .31)),
    "camera7": Camera((.99, .60), (.98, .53), (.80, .37), (.91, .46), (.73, .21), (.82, .27)),
    "camera8": Camera((.98, .63), (.97, .57), (.83, .40), (.87, .45), (.75, .22), (.87, .28)),
    "camera9": Camera((.99, .66), (.99, .60), (.82, .36), (.91, .45), (.82, .28), (.74, .42)),
}  # fmt: skip

POOLED = {"oracle": (0.76, 0.23), "student": (0.83, 0.26)}
NDISPARK = {"oracle": (0.94, 0.63), "student": (0.84, 0.46)}
SITE_TEACHER = (0.99, 0.90)
POOLED_PRECISION_RECALL = {"oracle": (0.82, 0.79), "student": (0.86, 0.76)}
