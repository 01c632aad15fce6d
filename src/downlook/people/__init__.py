"""From frames to a calibrated camera, detections and tracks."""
