#pragma once

#include <map>

#include "load/hub/model_files.hpp"
#include "load/text/chat_template.hpp"

namespace mechgraph {

/// What a model's tokenizer_config.json and chat_template.jinja add to its tokenizer.json. Either file may be absent.
struct TokenizerConfig {
  /// Downloads what is missing.
  explicit TokenizerConfig(ModelFiles model);

  /// Refuses a model without a chat template. `where` names the chat that needs it.
  ChatTemplate chat_template(std::string_view where) const;

  /// The texts of bos_token, eos_token, pad_token and sep_token, by those names.
  std::map<std::string, std::string> named_tokens;

 private:
  std::string jinja_;
  /// For errors: the file that has the template, or else the model.
  std::string origin_;
  std::string advice_if_offline_;
};

}  // namespace mechgraph
