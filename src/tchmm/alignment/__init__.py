"""A text against the scores of a CTC model: from tokens and frames to subtitles."""
