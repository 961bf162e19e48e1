import pytest

from clusterlab.runtime.paths import DATASETS


def get_markdown_text(app):
    return " ".join(text.value for text in app.markdown)


@pytest.mark.slow
def test_each_view_updates_from_its_controls(open_app):
    app = open_app("images")
    assert "**16 colours**" in get_markdown_text(app)
    assert "**4 colours**" in get_markdown_text(app.select_slider(key="colors").set_value(4).run())
    app.button_group(key="picture_view").set_value("Segments").run()
    assert "segment 5 covers" in get_markdown_text(
        app.selectbox(key="segments_shown").set_value(5).run()
    )
    assert "**2 segments**" in get_markdown_text(
        app.select_slider(key="segments").set_value(2).run()
    )
    app.button_group(key="picture_view").set_value("Blocks").run()
    assert "**32 different blocks**" in get_markdown_text(app)
    assert not app.exception


def test_upload_persists_after_invalid_file_and_page_switch(open_app):
    app = open_app("images")
    app.file_uploader[0].upload("mine.png", (DATASETS / "photo_cat.png").read_bytes()).run()
    app.file_uploader[0].upload("table.csv", b"a,b\n1,2\n").run()
    assert "Data page" in app.error[0].value
    app.switch_page("pages/networks.py").run().switch_page("pages/images.py").run()
    assert "451 × 300" in get_markdown_text(app)
    assert not app.error


@pytest.mark.parametrize("upload_page", ["data", "networks"])
def test_image_uploaded_on_another_page_opens_on_images_page(open_app, upload_page):
    app = open_app(upload_page)
    app.file_uploader[0].upload("mine.png", (DATASETS / "photo_cat.png").read_bytes()).run()
    assert "mine" in get_markdown_text(app.switch_page("pages/images.py").run()) and not app.error
