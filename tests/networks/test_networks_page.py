from clusterlab.runtime.paths import DATASETS
from clusterlab.ui.other_data.networks import VIEWS


def get_markdown_text(app):
    return " ".join(text.value for text in app.markdown)


def test_each_view_renders_at_min_and_max_k(open_app):
    app = open_app("networks")
    assert "**2 clusters** cut 10 of 78 links" in get_markdown_text(app)
    for k, expected_text in ((1, "**One cluster**"), (20, "**20 clusters**")):
        app.slider(key="network_k").set_value(k).run()
        for view in VIEWS:
            app.button_group(key="network_view").set_value(view).run()
            assert not app.exception
            assert expected_text in get_markdown_text(app)


def test_clusters_view_lists_members_of_selected_cluster(open_app):
    app = open_app("networks")
    app.button_group(key="network_view").set_value("Clusters").run()
    app.selectbox(key="network_listed").set_value(2).run()
    member_table = app.dataframe[1].value
    assert len(member_table) == 16 and member_table["member"].iloc[0] == "member_01"


def test_valid_upload_resets_k_and_invalid_upload_preserves_state(open_app):
    app = open_app("networks")
    app.slider(key="network_k").set_value(9).run()
    app.file_uploader[0].upload("pair.csv", b"source,target\na,b\n").run()
    for name, page in (("iris.csv", "Data page"), ("photo_cat.png", "Images page")):
        app.file_uploader[0].upload(name, (DATASETS / name).read_bytes()).run()
        assert page in app.error[0].value
        assert "2 members, 1 link" in get_markdown_text(app)
        assert "**One cluster**" in get_markdown_text(app)
