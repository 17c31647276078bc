#pragma once

#include "live/model/probe.hpp"

// The answer of `probe` is handed to `write` a piece at a time, since it can be far larger than the model.

namespace mechgraph {

using WritePiece = std::function<void(std::string_view)>;

/// Each token with all its features, the strongest first. The first `described` of them also say what they fire on.
void write_probe_json(std::deque<ProbedRun>& runs, Index described, const WritePiece& write);
/// Each token with its `top` strongest features.
void write_probe_tables(std::deque<ProbedRun>& runs, Index top, const WritePiece& write);

}  // namespace mechgraph
