from model_fixtures import local_model, stub

__all__ = ["local_model", "stub"]
