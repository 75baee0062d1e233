from .base.errors import InputError as InputError
