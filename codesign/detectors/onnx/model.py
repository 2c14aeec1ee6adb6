"""An ONNX file as a model that finds objects in a picture."""

from pathlib import Path

import numpy as np

from codesign.core.boxes import Detections, as_boxes, clip
from codesign.core.errors import InputError
from codesign.core.files import existing_file
from codesign.core.frames import Image, Size
from codesign.core.objects import object_class
from codesign.core.paths import StrPath
from codesign.detectors.onnx.description import Description, Doubt, read_description, with_metadata
from codesign.detectors.onnx.feeding import Feeder, Inputs
from codesign.detectors.onnx.graph import Graph, file_beside
from codesign.detectors.onnx.labels import COCO_LISTS, read_labels, settle_labels
from codesign.detectors.onnx.layouts import LAYOUTS, Candidates
from codesign.detectors.onnx.operations import Operations
from codesign.detectors.onnx.providers import Array, Session
from codesign.detectors.onnx.recognition import recognise, refuse_other_tasks
from codesign.detectors.onnx.suppression import suppress, suppress_across_classes

_OVERLAP = 0.5


def load_onnx(path: StrPath, kind: str = "cpu", threads: int = 1) -> "OnnxModel":
    """Open an ONNX file, or the TOML file that describes one, for a kind of processor."""
    given = existing_file(path)
    is_toml = given.suffix.lower() == ".toml"
    toml = given if is_toml else given.with_suffix(".toml")
    files = [toml] if toml.exists() else []
    description = read_description(toml) if files else Description()
    file = given.with_suffix(".onnx") if is_toml else given
    if description.model:
        file = file_beside(toml, description.model)
        if not is_toml and not file.samefile(given):
            raise InputError(f"{toml} describes {file}, not {given}: rename one of them")
    if isinstance(description.labels, str) and description.labels.lower() not in COCO_LISTS:
        files.append(file_beside(toml, description.labels))
        description = description.model_copy(update={"labels": read_labels(files[-1])})
    graph = Graph(file)
    try:
        name = description.name or given.stem
        return OnnxModel(name, graph, description, files, kind, threads)
    except Doubt as doubt:
        raise InputError(f"{file} {doubt.cause}: write {doubt.lines} in {toml}") from None


class OnnxModel:
    """A `PictureModel`. `load_onnx` makes one."""

    def __init__(
        self,
        name: str,
        graph: Graph,
        written: Description,
        described_in: list[Path],
        kind: str,
        threads: int,
    ) -> None:
        self.name = name
        self.files = (*graph.files, *described_in)
        """Every file on which its results depend, the ONNX file first."""
        refuse_other_tasks(graph)
        description = with_metadata(written, graph.metadata, graph.file)
        inputs = Inputs(graph, description)
        self.is_fixed_size = inputs.size is not None
        if not graph.outputs:
            raise InputError(f"{graph.file} has no output that could hold boxes")
        graph.check(inputs.shapes(inputs.trial_size))
        self._session = Session(graph.file, kind, threads)
        self.provider = self._session.provider
        """onnxruntime's name for what runs it."""

        # Declared shapes are often left open, so one run shows the true ones.
        outputs = self._session.run(inputs.blank(inputs.trial_size), graph.outputs)
        graph.check_outputs(sum(output.size for output in outputs))
        trial = dict(zip(graph.outputs, outputs, strict=True))
        self._reading = recognise(graph, trial, inputs.trial_size, description)
        self.layout = self._reading.layout
        self._layout = layout = LAYOUTS[self.layout]
        outputs = [trial[name] for name in self._reading.outputs]
        class_count = None
        if layout.other_columns is not None:
            class_count = self._reading.arranged(outputs)[-1].shape[-1] - layout.other_columns
        self.labels = settle_labels(description.labels, class_count, self.layout != "ssd")
        """By class id. An id that is not used has an empty one."""

        self._is_in_fractions = layout.is_in_fractions
        boxes = np.abs(self._decode(outputs, inputs.trial_size, 0).boxes)
        if description.boxes:
            self._is_in_fractions = description.boxes == "fractions"
        elif not layout.is_in_fractions and boxes.any(axis=1).sum() >= 50 and boxes.max() < 2:
            lines = '`boxes = "fractions"` or `boxes = "pixels"`'
            raise Doubt("seems to give boxes as fractions of its input", lines)

        self.threshold = (
            layout.threshold if description.threshold is None else description.threshold
        )
        self._overlap = _OVERLAP if description.overlap is None else description.overlap
        self._feeder = Feeder(inputs, layout, description)
        self._operations = Operations(graph, inputs, threads)
        self._is_of = {
            object: self._among(object, labels) for object, labels in description.objects.items()
        }

    def finds(self, object: str) -> bool:
        return bool(self._classes(object).any())

    def require(self, object: str) -> None:
        """Raise InputError unless it has a class for an object."""
        if not self.finds(object):
            shown = ", ".join([*filter(None, self.labels)][:8]) + ", ..." * (len(self.labels) > 8)
            raise InputError(
                f"{self.files[0]} has no class for {object!r} among its labels ({shown}): if one "
                f'means that, write `objects.{object} = ["LABEL"]` in its TOML file'
            )

    def input_size(self, size: Size) -> Size:
        return self._feeder.place(size).canvas

    def gmacs(self, size: Size) -> float | None:
        count = self._operations.count(self.input_size(size))
        return None if count is None else count / 1e9

    def detect(
        self, bgr: Image, objects: frozenset[str], threshold: float
    ) -> dict[str, Detections]:
        for object in sorted(objects):
            self.require(object)
        if bgr.size == 0:
            return {object: Detections(as_boxes(), np.empty(0)) for object in sorted(objects)}
        size = bgr.shape[1], bgr.shape[0]
        placement = self._feeder.place(size)
        outputs = self._session.run(self._feeder.feed(bgr, placement), self._reading.outputs)
        boxes, scores, ids = self._decode(outputs, placement.canvas, threshold)
        if self._is_in_fractions:
            boxes *= placement.canvas * 2
        boxes[:, :2] -= placement.corner
        boxes = clip(boxes * np.divide(size * 2, placement.size * 2), *size)
        is_visible = (boxes[:, 2] > 0) & (boxes[:, 3] > 0)

        found = {}
        for object in sorted(objects):
            places = np.flatnonzero(self._classes(object)[ids] & is_visible)
            places = places[np.argsort(-scores[places], kind="stable")]
            if self._layout.needs_nms:
                places = places[suppress(boxes[places], self._overlap)]
            else:
                places = places[suppress_across_classes(boxes[places], ids[places], self._overlap)]
            found[object] = Detections(boxes[places], scores[places])
        return found

    def _decode(self, outputs: list[Array], canvas: Size, threshold: float) -> Candidates:
        """Return the candidates that are numbers, and that score something."""
        try:
            with np.errstate(all="ignore"):
                found = self._layout.decode(self._reading.arranged(outputs), canvas, threshold)
                is_sound = np.isfinite(found.boxes @ np.ones(4) + found.scores) & (found.scores > 0)
        except (IndexError, ValueError, StopIteration):
            shapes = [list(output.shape) for output in outputs]
            raise InputError(
                f"{self.files[0]} gave outputs of {shapes}, which are not those of {self.layout}"
            ) from None
        if not is_sound.all():
            found = Candidates(*(part[is_sound] for part in found))
        strays = found.ids[(found.ids < 0) | (found.ids >= len(self.labels))]
        if len(strays):
            raise InputError(
                f"{self.files[0]} found class {strays[0]}, but has only {len(self.labels)} labels: "
                "list them all, from class 0, as `labels` in its TOML file"
            )
        return found

    def _classes(self, object: str) -> Array:
        """Return, for each class of the model's, whether it is an object."""
        if object not in self._is_of:
            self._is_of[object] = np.array([*map(object_class(object).answers_to, self.labels)])
        return self._is_of[object]

    def _among(self, object: str, chosen: tuple[str, ...]) -> Array:
        labels = [label.strip().lower() for label in self.labels]
        for label in chosen:
            if label not in labels:
                cause = f"has no label {label!r}"
                raise Doubt(cause, f"only labels that it has for `objects.{object}`")
        return np.isin(labels, chosen)
