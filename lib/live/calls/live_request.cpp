#include "live/calls/live_request.hpp"

#include "io/json_parser.hpp"

namespace mechgraph {

LiveRequest::LiveRequest(std::string_view text) {
  const Json json = parse_json(text, "the request");
  const JsonFields fields(json, "the request");
  call = fields.get<std::string>("call");
  member = fields.get<std::string>("member", "");
  prompts_.is_list = fields.has("prompts");
  if (prompts_.is_list) prompts_.typed = fields.get<std::vector<Json>>("prompts");
  if (fields.has("prompt")) prompts_.typed.push_back(fields.at("prompt"));
  const JsonFields options = fields.object("options");
  for (const auto& [name, given] : options.json().items()) {
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      if (value.is_structured()) options.wrong_value(name, "an option takes texts, numbers or truth values");
      if (!value.is_null())
        options_.push_back({canonical_name(name), value.is_string() ? value.get<std::string>() : value.dump(), call});
    }
  }
}

const PromptSource& LiveRequest::typed_prompts() const {
  if (prompts_.typed.empty()) bad_input("{} needs a text", call);
  return prompts_;
}

}  // namespace mechgraph
