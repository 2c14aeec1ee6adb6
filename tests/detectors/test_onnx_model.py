"""Sizes, classes, duplicates and providers."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from codesign.core.boxes import ious
from codesign.core.errors import InputError
from codesign.detectors.onnx.labels import COCO_80, COCO_91
from codesign.detectors.onnx.model import load_onnx
from codesign.detectors.onnx.providers import providers_for
from tests.detectors import onnx_models as models

CAR = frozenset({"car"})
SAMPLE = Path(__file__).parent.parent / "samples/onnx/description-v1.toml"
BLANK = models.picture((160, 160))


def dense(folder, rows):
    """Load a YOLOv8 that gives rows of centre, size, and scores for car, truck and person."""
    outputs = {"output0": np.transpose(rows)[None].astype(float)}
    metadata = {"names": ["car", "truck", "person"]}
    return load_onnx(models.constant(folder / "m.onnx", outputs, metadata=metadata))


def listed(folder, rows):
    metadata = {"names": ["car", "truck", "person"], "end2end": True}
    outputs = {"output0": np.array([rows], float)}
    return load_onnx(models.constant(folder / "m.onnx", outputs, metadata=metadata))


def test_cocos_ids():
    assert (len(COCO_80), len(COCO_91)) == (80, 91)
    assert [COCO_80[i] for i in (0, 2, 7, 15, 39, 79)] == [
        COCO_91[i] for i in (1, 3, 8, 17, 44, 90)
    ]
    assert COCO_80[39] == "bottle"


def test_a_model_of_any_size_sees_the_pictures_own_pixels(tmp_path):
    model = load_onnx(models.any_size(tmp_path / "tiny.onnx", threshold=0.35))
    assert (model.name, model.threshold, model.is_fixed_size) == ("tiny", 0.35, False)
    assert model.input_size((770, 578)) == (800, 608)
    assert model.input_size((1, 128)) == (32, 128)
    assert model.input_size((3840, 2160)) == (1920, 1088)
    crop = models.picture((300, 200), red=(53, 41, 17, 9))[10:111, 20:147]
    assert model.detect(crop, CAR, 0)["car"].boxes.tolist() == [[33, 31, 17, 9]]
    assert model.detect(crop[:0], CAR, 0)["car"].boxes.shape == (0, 4)
    assert model.detect(crop[..., 0], CAR, 0)["car"].boxes.shape == (0, 4)


def test_a_huge_picture_is_reduced_and_its_boxes_are_not(tmp_path):
    model = load_onnx(models.any_size(tmp_path / "m.onnx"))
    found = model.detect(models.picture((3840, 64), red=(3000, 10, 400, 30)), CAR, 0.5)
    assert found["car"].boxes.tolist() == [[3000, 10, 400, 30]]


def test_sizes_from_metadata_and_family(tmp_path):
    model = load_onnx(models.any_size(tmp_path / "m.onnx", imgsz=[96, 160]))
    assert (model.input_size((770, 578)), model.is_fixed_size) == ((160, 96), True)
    detr = load_onnx(models.detr(tmp_path / "detr.onnx"))
    assert [detr.input_size(s) for s in ((640, 480), (1920, 1080))] == [(1066, 800), (1333, 750)]


@pytest.mark.parametrize(
    ("fit", "box"),
    [("letterbox", [0, 0, 160, 120]), ("corner", [0, 0, 160, 160]), ("stretch", [0, 0, 160, 100])],
)
def test_where_a_picture_lies_in_the_input(fit, box, tmp_path):
    (tmp_path / "m.toml").write_text(f'fit = "{fit}"')
    model = listed(tmp_path, [[0, 0, 80, 80 + 10 * (fit == "letterbox"), 0.9, 0]])
    assert model.detect(models.picture((320, 200)), CAR, 0.5)["car"].boxes.tolist() == [box]


def test_a_van_is_one_vehicle_and_hides_no_person(tmp_path):
    rows = [
        [50, 50, 40, 20, 0.6, 0, 0],
        [51, 50, 40, 20, 0, 0.8, 0],
        [50, 50, 40, 20, 0, 0, 0.7],
        [150, 100, 40, 20, 0.9, 0, 0],
        [100, 140, 40, 20, 0.1, 0, 0],
    ]
    found = dense(tmp_path, rows).detect(BLANK, CAR | {"ped"}, 0.25)
    assert found["car"].boxes.tolist() == [[130, 90, 30, 20], [31, 40, 40, 20]]
    assert found["car"].scores == pytest.approx([0.9, 0.8])
    assert found["ped"].boxes.tolist() == [[30, 40, 40, 20]]


def test_a_model_without_nms_loses_only_boxes_that_it_named_twice(tmp_path):
    van = [[10, 10, 50, 30, 0.6, 0], [11, 10, 51, 30, 0.8, 1]]
    couple = [[100, 10, 120, 70, 0.9, 2], [104, 10, 124, 70, 0.7, 2]]
    found = listed(tmp_path, van + couple).detect(BLANK, CAR | {"ped"}, 0.25)
    assert found["car"].boxes.tolist() == [[11, 10, 40, 20]]
    assert len(found["ped"].boxes) == 2


def test_with_no_threshold_it_keeps_what_greedy_nms_keeps(tmp_path):
    rng = np.random.default_rng(0)
    centres, sides = rng.uniform(20, 140, (8400, 2)), rng.uniform(5, 40, (8400, 2))
    rows = np.hstack([centres, sides, rng.random((8400, 1)), np.zeros((8400, 2))]).astype("f4")
    model = dense(tmp_path, rows)
    found = model.detect(BLANK, CAR, 0)["car"]

    best = rows[np.argsort(-rows[:, 4], kind="stable")][:3000].astype(float)
    boxes = np.hstack([best[:, :2] - best[:, 2:4] / 2, best[:, 2:4]])
    kept = []
    for index, box in enumerate(boxes):
        if not (ious(box[None], boxes[kept]) > 0.5).any():
            kept.append(index)
    np.testing.assert_allclose(found.boxes, boxes[kept])
    sure = model.detect(BLANK, CAR, 0.9)["car"]
    np.testing.assert_array_equal(sure.boxes, found.boxes[found.scores >= 0.9])


@pytest.mark.filterwarnings("error")
def test_boxes_that_are_no_numbers_are_dropped(tmp_path):
    nan, inf = np.nan, np.inf
    rows = [[nan, 9, 9, 9, 1, 0, 0], [9, 9, inf, 9, 1, 0, 0], [9, 9, 9, 9, nan, 0, 0]]
    rows += [[9, 9, -4, 4, 1, 0, 0], [9, 9, 4, 4, 0.5, 0, 0]]
    assert dense(tmp_path, rows).detect(BLANK, CAR, 0)["car"].boxes.tolist() == [[7, 7, 4, 4]]
    rows = [[0, 0, 9, 9, 0.9, nan], [0, 0, inf, inf, 0.9, 0], [5, 5, 9, 9, 0.5, 0]]
    assert listed(tmp_path, rows).detect(BLANK, CAR, 0)["car"].boxes.tolist() == [[5, 5, 4, 4]]


def test_boxes_in_fractions_are_read_only_when_that_is_said(tmp_path):
    rows = [[0.5, 0.5, 0.25, 0.5, 0.9, 0, 0]] * 100
    with pytest.raises(InputError, match='write `boxes = "fractions"`'):
        dense(tmp_path, rows)
    (tmp_path / "m.toml").write_text('boxes = "fractions"')
    assert dense(tmp_path, rows).detect(BLANK, CAR, 0)["car"].boxes.tolist() == [[60, 40, 40, 80]]


def test_a_description_of_version_1(tmp_path):
    habits = {"axes": "nhwc", "colours": "bgr", "scaling": "imagenet"}
    file = models.yolov8(tmp_path / "Yard-Net.onnx", None, class_count=3, **habits)
    toml = Path(shutil.copy(SAMPLE, tmp_path))
    model = load_onnx(toml)
    assert (model.name, model.threshold, model.files) == ("Yard", 0.4, (file, toml))
    assert model.input_size((50, 50)) == (192, 128)
    assert model.finds("cargo_bike") and not model.finds("bicycle")
    bgr = models.picture((192, 100), red=(5, 6, 7, 8), green=(30, 9, 9, 30), blue=(90, 9, 20, 20))
    found = model.detect(bgr, CAR | {"ped"}, 0.5)
    assert found["car"].boxes.tolist() == [[5, 6, 7, 8]]
    assert found["ped"].boxes.tolist() == [[30, 9, 9, 30], [90, 9, 20, 20]]


@pytest.mark.parametrize(
    "text", ["Person\nBike\nCars\n\n", " Person \r\nBike\r\nCars", "2 Cars\n\n0  Person\n1: Bike\n"]
)
def test_labels_in_a_file(text, tmp_path):
    file = models.yolov8(tmp_path / "m.onnx", class_count=3)
    (tmp_path / "m.toml").write_text('LABELS = "Classes.txt"')
    (tmp_path / "Classes.txt").write_text(text, "utf-8-sig")
    model = load_onnx(file)
    assert model.labels == ("Person", "Bike", "Cars")
    assert [file.name for file in model.files] == ["m.onnx", "m.toml", "Classes.txt"]
    assert model.finds("ped") and model.finds("car") and model.finds("bike")


def test_results_do_not_depend_on_the_threads(tmp_path):
    rng = np.random.default_rng(0)
    net = models.Net()
    x = net.input("images", [1, 3, "height", "width"])
    x = net.Relu(net.Conv(x, rng.normal(size=(64, 3, 3, 3)), strides=[2, 2]))
    x = net.Sigmoid(net.Conv(x, rng.normal(size=(5, 64, 3, 3)) / 50, strides=[4, 4]))
    rows = net.Mul(net.Reshape(x, [1, 5, -1]), models.column([200, 200, 50, 50, 1]))
    file = net.save(tmp_path / "m.onnx", {"output0": rows}, {"names": ["car"]})
    noise = rng.integers(256, size=(200, 300, 3), dtype=np.uint8)
    one, four = (load_onnx(file, threads=n).detect(noise, CAR, 0)["car"] for n in (1, 4))
    assert len(one.boxes) > 10
    assert (one.boxes.tolist(), one.scores.tolist()) == (four.boxes.tolist(), four.scores.tolist())


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_model_never_falls_back_to_the_cpu(tmp_path, monkeypatch):
    file = models.simple(tmp_path / "m.onnx")
    assert load_onnx(file).provider == "CPUExecutionProvider"
    installed = [f"{name}ExecutionProvider" for name in ("CPU", "Rknpu", "CUDA", "Tensorrt")]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: installed)
    assert providers_for("gpu") == ["TensorrtExecutionProvider", "CUDAExecutionProvider"]
    assert providers_for("fpga") == []
    with pytest.raises(
        InputError, match=r"kind fpga: install a build of onnxruntime with .* Vitis"
    ):
        load_onnx(file, "fpga")
    with pytest.raises(InputError, match="cannot be loaded on RknpuExecutionProvider"):
        load_onnx(file, "npu")
    with pytest.raises(InputError, match="unknown kind of processor 'tpu'"):
        providers_for("tpu")


def test_the_libraries_load_only_with_a_model_and_print_nothing(tmp_path):
    program = (
        "import sys; from codesign.detectors.onnx.model import load_onnx;"
        "assert not {'onnx', 'onnxruntime'} & {*sys.modules}; load_onnx(sys.argv[1])"
    )
    net = models.Finder((160, 160))
    net.constant([1.0])  # unused weights draw a warning
    file = net.save(tmp_path / "m.onnx", {"y": net.constant(np.zeros((1, 84, 525)))})
    done = subprocess.run([sys.executable, "-c", program, file], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_onnxruntime_makes_no_device_id_and_queues_no_telemetry(tmp_path):
    program = "from codesign.detectors.onnx.providers import providers_for; providers_for('cpu')"
    subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
