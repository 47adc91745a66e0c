//! Who refers to whom among finished objects.
