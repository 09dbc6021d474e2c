"""scikit-learn's moved modules, removed classes and changed arguments.

`cross_validation` and `grid_search` became `model_selection`, `Imputer` became `SimpleImputer`, and most arguments
must now be passed by keyword. The old splitters, such as `KFold(n, n_folds)`, have other arguments and are no longer
iterated directly, so they are reported. The estimators' own results change between releases, which no rewrite undoes.
"""

import ast

from torch_migrate.transforms.facts import Facts, syntax
from torch_migrate.transforms.ruleset import renames, signatures
from torch_migrate.transforms.ruleset.edits import AddParameters, Arguments, Rename, append
from torch_migrate.transforms.ruleset.renames import gone, modules, moved
from torch_migrate.transforms.ruleset.rule import Example, Report, Rule, assumed, safe
from torch_migrate.transforms.ruleset.signatures import ANY, Signature

rule = Rule(
    "sklearn-names",
    __doc__,
    example=Example(
        "from sklearn.cross_validation import train_test_split",
        "from sklearn.model_selection import train_test_split",
    ),
    errors=(
        r"No module named 'sklearn\.\w+",
        r"cannot import name '\w+' from 'sklearn\.(preprocessing|ensemble|externals|datasets)'",
        r"has no attribute 'get_feature_names'",
        r"Solver lbfgs supports only",
        r"fbeta_score\(\) takes 2 positional arguments|TSNE\.__init__\(\) got an unexpected keyword argument 'n_iter'",
    ),
)

_SELECTION = "sklearn.model_selection"
_SPLITTERS = """KFold StratifiedKFold ShuffleSplit StratifiedShuffleSplit LeaveOneOut LeavePOut LabelKFold
LeaveOneLabelOut LeavePLabelOut LabelShuffleSplit PredefinedSplit"""
TABLE = {
    **modules("sklearn", cross_validation=_SELECTION, grid_search=_SELECTION, learning_curve=_SELECTION),
    **gone("sklearn.cross_validation", _SPLITTERS, f"use {_SELECTION}'s, and iterate over its `.split(X, y)`"),
    **modules("sklearn.externals", joblib="joblib"),
    **gone("sklearn.externals", "six", "install six, and import it by itself"),
    **modules("sklearn.ensemble", forest="sklearn.ensemble._forest"),
    **modules("sklearn.datasets", samples_generator="sklearn.datasets"),
    **modules("sklearn.linear_model", logistic="sklearn.linear_model"),
    **moved("sklearn.preprocessing", "sklearn.impute", Imputer="SimpleImputer"),
    **gone("sklearn.datasets", "fetch_mldata load_boston", "use `fetch_openml`"),
    **gone("sklearn.utils", "linear_assignment_", "use `scipy.optimize.linear_sum_assignment`"),
    **gone("sklearn.decomposition", "RandomizedPCA", 'use `PCA(svd_solver="randomized")`'),
    **gone("sklearn.mixture", "GMM", "use `GaussianMixture`"),
    **gone("sklearn.metrics", "jaccard_similarity_score", "use `jaccard_score`, which averages differently"),
}
renames.register(rule, TABLE)

_SCORES = "y_true y_pred * labels pos_label average sample_weight"
SIGNATURES = {
    "sklearn.preprocessing.Imputer": Signature(
        "* missing_values strategy axis verbose copy",
        dropped={"axis": 0, "verbose": ANY},
        values={"missing_values": {"NaN": "${numpy.nan}"}},
        advice="impute the transposed array",
    ),
    "sklearn.preprocessing.OneHotEncoder": Signature(
        renamed={"sparse": "sparse_output"},
        dropped={"n_values": "auto", "categorical_features": "all"},
        advice="pass `categories`, and choose columns with a ColumnTransformer",
    ),
    "sklearn.manifold.TSNE": Signature("n_components * perplexity", renamed={"n_iter": "max_iter"}),
    "sklearn.metrics.fbeta_score": Signature("y_true y_pred * beta labels pos_label average sample_weight"),
    **{f"sklearn.metrics.{name}_score": Signature(_SCORES) for name in ("f1", "precision", "recall")},
    "sklearn.metrics.confusion_matrix": Signature("y_true y_pred * labels sample_weight"),
    "sklearn.metrics.classification_report": Signature("y_true y_pred * labels target_names sample_weight digits"),
    "sklearn.utils.class_weight.compute_class_weight": Signature("class_weight * classes y"),
    "sklearn.cluster.KMeans": Signature(dropped={"n_jobs": ANY, "precompute_distances": ANY}),
    "sklearn.ensemble.RandomForestClassifier": Signature(values={"max_features": {"auto": '"sqrt"'}}),
    "sklearn.ensemble.RandomForestRegressor": Signature(
        values={"max_features": {"auto": "1.0"}, "criterion": {"mse": '"squared_error"', "mae": '"absolute_error"'}}
    ),
}
signatures.register(rule, SIGNATURES)


@rule.on_call("sklearn.linear_model.LogisticRegression")
def old_solver(node: ast.Call, facts: Facts) -> Report | None:
    """Only liblinear, the default until 0.22, accepts these."""
    dual, penalty = syntax.argument(node, 1, "dual"), syntax.argument(node, 0, "penalty")
    if syntax.has_stars(node) or syntax.argument(node, None, "solver"):
        return None
    if not (syntax.is_constant(dual, True) or syntax.is_constant(penalty, "l1")):
        return None
    message = "the default solver was liblinear, and today's refuses this"
    return safe(node, message, Arguments(node, add=['solver="liblinear"']))


@rule.on_method("get_feature_names")
def feature_names(node: ast.Call, facts: Facts) -> Report | None:
    if facts.project.defines_method("get_feature_names"):
        return None
    owner, message = syntax.receiver(node), "`get_feature_names` is gone"
    edits = Rename(syntax.method_of(node), "get_feature_names_out"), append(node, ".tolist()")
    if facts.is_a(owner, "sklearn."):
        return safe(node, message, *edits)
    if facts[owner].is_unknown and facts.imports.sees("sklearn"):
        return assumed(node, message, "the file imports scikit-learn", *edits)
    return None


@rule.on_attribute("_generate_sample_indices")
def patched_sampler(node: ast.Attribute, facts: Facts) -> Report | None:
    """Replacing this function was the way to subsample before forests had `max_samples`."""
    assignment = facts.parents[node]
    if facts.name(node.value) != "sklearn.ensemble.forest" or not isinstance(assignment, ast.Assign | ast.AnnAssign):
        return None
    match assignment.value:
        case ast.Lambda(ast.arguments(args=[_, _], vararg=None, defaults=[]) as parameters):
            return safe(node, "forests now pass it more arguments", AddParameters(parameters, "*_"))
    return None
