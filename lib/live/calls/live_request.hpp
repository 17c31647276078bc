#pragma once

#include "features/inputs/prompt_file.hpp"
#include "io/ini.hpp"

// A request has a `call`, and may have a `member`, a `prompt` or a list of `prompts`, and `options` under their names
// on the command line. The calls are:
// - `probe` and `names`, for Python: sparse codes as `arrays`, whose bytes follow the line of JSON; and all names with
//   the vocabulary, to be kept until the `revision` changes.
// - `feature`, for a page: one feature's `values` and its motif's on a text.
// - `steer`, `lens` and `rename`: what the command prints with --json.
// - `attribute` and `regroup`: the `folder` and the `slug` of the graph.

namespace mechgraph {

/// One call from Python or from a page. The top of this file lists them.
class LiveRequest {
 public:
  /// Refuses anything but a JSON object with a `call`.
  explicit LiveRequest(std::string_view text);

  /// Gives the call's options their values, as the command line does. Refuses any other option.
  void assign_to(const Options& known) const { assign(options_, known); }
  /// Refuses a request without any.
  const PromptSource& typed_prompts() const;

  std::string call, member;

 private:
  PromptSource prompts_;
  std::vector<Assignment> options_;
};

}  // namespace mechgraph
