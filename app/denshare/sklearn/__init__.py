"""denshare's methods as scikit-learn estimators."""
