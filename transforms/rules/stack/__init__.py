"""The stack around torch: the standard library, NumPy, SciPy, torchvision, pandas, scikit-learn and dead packages."""
