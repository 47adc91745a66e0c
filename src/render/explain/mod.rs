//! Why a field has its value, and where an object has been.
