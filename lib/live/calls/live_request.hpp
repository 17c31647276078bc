#pragma once

#include "features/inputs/prompt_file.hpp"
#include "io/ini.hpp"

namespace mechgraph {

/// One call from Python or from a page. docs/internals.md lists them.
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
