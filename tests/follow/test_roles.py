"""Followed files take their columns by the same rules as `report` does."""

from tests.support.rows import cells


def test_path_parts_are_columns_and_a_label_may_name_its_model(follow):
    files = follow({"predictions": "out"}, {"labels": "truth"}, label_fields={"id": "order"})
    files.write("out/model=a/part-0.csv", "id,score\nx,0.9\n")
    files.write("out/model=b/part-0.csv", "id,score\nx,0.1\n")
    files.write("truth/l.csv", "order,model,label\nx,a,t\nx,b,f\n")
    assert (files.confusion(model="a"), files.confusion(model="b")) == (cells(tp=1), cells(tn=1))


def test_a_weight_column_holds_its_file_back_until_it_is_explained(follow):
    files = follow()
    files.write("app.log", "score,label,Weight\n0.9,1,80\n")
    assert (files.confusion(), files.health("source_up")) == (cells(), 0)
    files.reload(fields={"weight": None})
    assert (files.confusion(), files.health("source_up")) == (cells(tp=1), 1)


def test_a_log_that_has_shown_graded_scores_never_reads_1_as_a_label(follow):
    files = follow(labels={"positive": [0], "negative": [1]})
    files.write("app.log", [{"score": 0.9, "label": 0}])
    files.catch_up()
    files.append("app.log", [{"score": 1, "label": 0}])
    assert files.confusion() == cells(tp=2)


def test_a_model_column_that_could_be_a_feature_holds_its_file_back(follow):
    files = follow()
    files.write("app.log", "score,label,Model\n0.9,1,Golf\n0.1,1,Polo\n")
    assert (files.confusion(), files.health("source_up")) == (cells(), 0)
    files.reload(fields={"model": None})
    assert (files.confusion(), files.health("source_up")) == (cells(tp=1, fn=1), 1)
