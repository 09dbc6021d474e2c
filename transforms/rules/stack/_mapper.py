"""What stands in for sklearn-pandas' `DataFrameMapper`.

scikit-learn's own ColumnTransformer cannot: it fits copies of the transformers, and refuses a LabelEncoder.
"""

from torch_migrate.transforms.ruleset.renames import Rebuilt

NAMES = ("sklearn_pandas.DataFrameMapper", "sklearn_pandas.dataframe_mapper.DataFrameMapper")
DEFINITION = Rebuilt(
    '''
class $name:
    """Passes each column, or list of columns, through its own transformers, and joins the results."""

    def __init__(self, features, df_out=False):
        self.features, self.df_out = features, df_out

    def fit(self, frame):
        self.fit_transform(frame)
        return self

    def fit_transform(self, frame):
        return self._apply("fit_transform", frame)

    def transform(self, frame):
        return self._apply("transform", frame)

    def _apply(self, method, frame):
        parts, self.transformed_names_ = [], []
        for columns, steps in self.features:
            part = frame[columns].to_numpy()
            for step in steps if isinstance(steps, list) else [steps]:
                part = part if step is None else getattr(step, method)(part)
            part = ${numpy.column_stack}([part.toarray() if hasattr(part, "toarray") else part])
            name = "_".join(columns) if isinstance(columns, list) else columns
            endings = getattr(step, "classes_", range(part.shape[1]))
            self.transformed_names_ += [name] if part.shape[1] == 1 else [f"{name}_{end}" for end in endings]
            parts.append(part)
        joined = ${numpy.hstack}(parts)
        return ${pandas.DataFrame}(joined, frame.index, self.transformed_names_) if self.df_out else joined
''',
    doubt="it is given pairs of columns and transformers, and is used by itself and not in a Pipeline",
)
