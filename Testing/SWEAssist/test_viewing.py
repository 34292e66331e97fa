import shutil

import numpy as np
import pytest

from liverus.core.errors import LiverusError, Status
from liverus.core.region import Rect
from liverus.io.screens import read_screens
from liverus.swe.scale import Scale
from liverus.swe.settings import SweSettings
from liverus.swe.shapes import Circle
from support.swe_exams import command_line, table, write_picture

slicer = pytest.importorskip("slicer", reason="slicer-core is not installed")

from liverus.slicerkit.nodes import read_segment, set_segment  # noqa: E402
from liverus.slicerkit.view import watch_view  # noqa: E402


def circle_of(record):
    return Circle(*(record.values[name] for name in ("roi_x", "roi_y", "roi_radius_px")))


def test_the_screen_map_and_segments_lie_on_one_another(loaded, exam_files):
    canvas, values = loaded.canvas, loaded.current.values
    (screen,) = read_screens(exam_files / "1.dcm")
    assert np.array_equal(slicer.util.arrayFromVolume(canvas.screen)[0], screen.rgb)
    assert canvas.screen.GetSpacing()[:2] == pytest.approx((screen.pixel_mm,) * 2)
    kpa = slicer.util.arrayFromVolume(canvas.stiffness)[0]
    x, y = np.round(canvas.plane.to_pixel(canvas.stiffness.GetOrigin())).astype(int)
    over_map = np.s_[y : y + kpa.shape[0], x : x + kpa.shape[1]]
    for segment, column in (("roi", "mean_kpa"), ("window", "window_mean_kpa"), ("box", "box_mean_kpa")):
        inside = read_segment(canvas.regions if segment == "roi" else canvas.outlines, segment)[over_map]
        assert np.nanmean(kpa[inside]) == pytest.approx(values[column], rel=1e-5)
    assert not [node.GetName() for node in loaded.scene.GetNodes() if "P1" in (node.GetName() or "")]


def test_numbers_follow_a_dragged_circle_and_are_saved_when_it_is_let_go(loaded, exam_files, tmp_path):
    handles, start, median = loaded.canvas.handles.node, circle_of(loaded.current), loaded.exam().summary
    handles.InvokeEvent(handles.PointStartInteractionEvent)
    for shift in (3, 6):
        handles.SetNthControlPointPosition(0, loaded.canvas.plane.to_ras(start.x + shift, start.y))
    moved = loaded.rows()[0]
    assert moved.values["roi_x"] == pytest.approx(start.x + 6, abs=0.06)
    assert loaded.exam().summary != median and not loaded.link.has_unkept_edits
    handles.InvokeEvent(handles.PointEndInteractionEvent)
    assert loaded.current.values["mean_kpa"] == moved.values["mean_kpa"] and loaded.link.has_unkept_edits
    roi = "circle:{x},{y},{radius}".format(**vars(circle_of(moved)))
    expected = command_line([exam_files / "1.dcm"], tmp_path / "out", "--scale", "0:40kPa", "--roi", roi)
    assert table(loaded.results.folder)[0]["mean_kpa"] == table(expected)[0]["mean_kpa"]
    handles.SetNthControlPointPosition(1, loaded.canvas.plane.to_ras(moved.values["roi_x"], start.y + 8))
    assert circle_of(loaded.current).radius == pytest.approx(8, abs=0.11)
    loaded.session.back_to_automatic()
    assert circle_of(loaded.current) == start


def test_a_painted_segment_is_measured_and_each_image_keeps_its_own(loaded):
    from SWEAssistLib.canvas import ROI

    start = circle_of(loaded.current)
    set_segment(loaded.canvas.regions, ROI, np.ones((10, 12), bool), (int(start.x), int(start.y)))
    assert (loaded.current.values["roi"], loaded.current.values["roi_pixels"]) == ("mask", 120)
    loaded.step(1)
    assert not loaded.current.values["redrawn"]
    loaded.step(-1)
    assert read_segment(loaded.canvas.regions, "roi").sum() == 120
    assert len(table(loaded.results.folder, "edits.csv")) == 1


def test_the_window_is_shown_where_a_redrawn_roi_has_put_it(loaded):
    def corners():
        shown = Rect.around(read_segment(loaded.canvas.outlines, "window"))
        return (shown.x, shown.y), (loaded.current.values["window_x"], loaded.current.values["window_y"])

    (x, y), automatic = corners()
    middle = Rect.around(read_segment(loaded.canvas.outlines, "box"))
    loaded.redraw(Circle(middle.x + middle.width / 2 + 3, middle.y + middle.height / 2, 12))
    shown, measured = corners()
    assert shown == measured != (x, y)
    loaded.undo()
    assert corners() == (automatic, automatic)


def test_a_circle_off_the_box_rejects_the_image(loaded):
    loaded.redraw(Circle(5, 5, 10))
    assert loaded.current.status is Status.REJECTED and loaded.exam().summary.images_used == 2
    loaded.undo()
    assert loaded.exam().summary.images_used == 3
    with pytest.raises(LiverusError, match="no edit to undo"):
        loaded.undo()


def test_deleted_nodes_come_back(loaded):
    loaded.state.remove("Regions", "Screen")
    loaded.show(loaded.current)
    assert read_segment(loaded.canvas.regions, "roi").any()


def test_review_starts_at_the_head_of_the_queue_and_saves_each_edit_at_once(logic, folder):
    logic.session.reviewer = "reader 1"
    logic.open(folder)
    assert logic.current.file == "3.dcm" and "Fill-in" in logic.session.queue[0].why
    logic.accept()
    logic.session.step_queue()
    second = logic.current.file
    logic.exclude()
    rows = {row["file"]: row for row in table(folder)}
    assert [rows[name]["status"] for name in ("3.dcm", second)] == ["ok", "rejected"]
    assert rows[second]["reviewed_by"] == "reader 1"
    logic.session.step_queue()
    logic.undo()
    assert (logic.current.file, logic.current.status) == (second, Status.OK)
    before = (folder / "report.html").read_bytes()
    logic.scene.Clear()
    assert (folder / "report.html").read_bytes() != before


def test_another_picture_under_the_same_name_is_not_shown(logic, tmp_path):
    write_picture(tmp_path / "a.png")
    logic.load([tmp_path / "a.png"], SweSettings(Scale(0, 40)))
    logic.export(tmp_path / "out")
    write_picture(tmp_path / "b.png", seed=5)
    shutil.move(tmp_path / "b.png", tmp_path / "a.png")
    logic.scene.Clear()
    logic.open(tmp_path / "out")
    assert logic.canvas.stiffness and not logic.canvas.whole_screen


def test_a_rerun_from_outside_is_taken_up_before_the_next_image_is_shown(logic, folder, exam_files):
    logic.open(folder)
    command_line([exam_files], folder, "--scale", "0:80kPa")
    logic.session.step_queue()
    assert logic.exam().summary.median_kpa == pytest.approx(18, rel=0.1)
    assert np.nanmedian(slicer.util.arrayFromVolume(logic.canvas.stiffness)) == pytest.approx(18, rel=0.15)


def test_the_table_node_follows_the_exam(loaded):
    loaded.exclude()
    node = loaded.state.find("Table")
    means = slicer.util.arrayFromTableColumn(node, "mean_kpa")
    assert means.tolist() == [row.values["mean_kpa"] for row in loaded.rows()]
    assert [node.GetCellText(n, 1) for n in range(2)] == ["rejected", "ok"]


def test_overlays_show_only_over_their_own_picture(loaded):
    layers = slicer.vtkMRMLSliceCompositeNode()
    layers.SetLayoutName("Red")
    layers, canvas = loaded.scene.AddNode(layers), loaded.canvas
    watch_view(loaded.scene)
    layers.SetBackgroundVolumeID(canvas.screen.GetID())
    layers.SetForegroundVolumeID(canvas.stiffness.GetID())
    other = slicer.util.addVolumeFromArray(np.zeros((1, 9, 9)))
    for volume in (other, canvas.screen):
        layers.SetBackgroundVolumeID(volume.GetID())
        shown = [node.GetDisplayVisibility() for node in (canvas.regions, canvas.outlines)]
        assert {*shown, canvas.handles.node.GetDisplayNode().GetVisibility2D()} == {volume is canvas.screen}
        assert layers.GetForegroundVolumeID() is None
