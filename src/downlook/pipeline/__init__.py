"""Wires the stages together: frames, camera, tracks, tubes, scores, events, results."""
