"""emufit: from measurements to a platform."""
