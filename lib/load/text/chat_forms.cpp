#include "load/text/chat_forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// Jinja's own, the fields of a chat, and the options for tools, which may stand in a condition beside others.
constexpr std::string_view common_words =
    "if elif else endif for endfor in set not and or is defined none None true false string loop first last index0 "
    "length trim messages message loop_messages role content bos_token add_generation_prompt raise_exception "
    "tools tool_calls";

using FoundRules = std::optional<ChatRules>;

FoundRules only_if(bool is_of_form, ChatRules rules) {
  return is_of_form ? FoundRules(std::move(rules)) : std::nullopt;
}

/// Whether one statement prints a message's text between these, with or without `trim`.
bool has_turn(const TemplateOutline& outline, std::string_view before, std::string_view after) {
  return std::ranges::any_of(std::array{"message.content", "message.content|trim", "content"}, [&](const char* text) {
    return outline.has(fmt::format("{}+{}+{};", before, text, after));
  });
}

/// For templates that have a branch for each role. `before` has {} for the role.
bool has_turns_by_role(const TemplateOutline& outline, std::string_view before, std::string_view after,
                       std::initializer_list<std::string_view> roles = {"system", "user", "assistant"}) {
  return std::ranges::all_of(roles, [&](std::string_view role) {
    return outline.has(fmt::format(";`{}`+message.content+`{}`;", replace_all(before, "{}", role), after));
  });
}

bool trims(const TemplateOutline& outline) {
  return outline.has("+message.content|trim+") || outline.has("setcontent=message.content|trim;");
}

FoundRules read_gemma(const TemplateOutline& outline) {
  const bool merges_system =
      outline.has("(first_user_prefixifloop.firstelse``)+message.content|trim+`<end_of_turn>\n`;");
  const bool has_turns = merges_system || has_turn(outline, "role+`\n`", "`<end_of_turn>\n`");
  return only_if(
      has_turns && outline.has("`<start_of_turn>`+role+`\n`") && outline.has("setrole=`model`"),
      {.arrange = [=](ChatMessages& chat, std::string_view where) { arrange_for_gemma(chat, merges_system, where); },
       .trims = !merges_system && trims(outline)});
}

FoundRules read_gemma4(const TemplateOutline& outline) {
  const bool writes_reasoning = outline.has("`<|channel>thought\n`+thinking_text+`\n<channel|>`;");
  return only_if(
      outline.has("`<|turn>`+role+`\n`;") && outline.has("`<turn|>\n`;") &&
          outline.has("ifrole==`model`;strip_thinking(message.content);else;message.content|trim;endif;"),
      {.arrange = [=](ChatMessages& chat,
                      std::string_view where) { arrange_for_gemma4(chat, writes_reasoning, where); },
       .opening = fmt::format("<|turn>model\n{}",
                              outline.has("<|channel>thought\n<channel|>`;") ? "<|channel>thought\n<channel|>" : "")});
}

FoundRules read_llama3(const TemplateOutline& outline) {
  if (!has_turn(outline, "`<|start_header_id|>`+message.role+`<|end_header_id|>\n\n`", "`<|eot_id|>`")) return {};
  if (!outline.words.contains("system_message")) return ChatRules{.trims = trims(outline)};
  // Llama 3.2 would write today's date, and so change the corpus each night. It falls back on a fixed one.
  const std::string date = outline.between("setdate_string=`", "`");
  const std::string dates =
      fmt::format("Cutting Knowledge Date: {}\nToday Date: ", outline.between("Cutting Knowledge Date: ", "\n"));
  const auto add_dates = [=](ChatMessages& chat, std::string_view /*where*/) {
    if (chat.front().role != "system") chat.insert(chat.begin(), {"system", ""});
    chat.front().content.insert(0, dates + date + "\n\n");
  };
  return only_if(!date.empty() && outline.has(dates + "`+date_string+`\n\n`+system_message+") &&
                     outline.has("setsystem_message=``;"),
                 {.arrange = add_dates, .trims = trims(outline), .own_texts = {dates, date}});
}

bool has_chatml_turn(const TemplateOutline& outline) {
  return has_turn(outline, "`<|im_start|>`+message.role+`\n`", "`<|im_end|>\n`");
}

/// The assistant's header of ChatML, with what the template itself writes after it.
std::string chatml_opening(const TemplateOutline& outline) {
  std::string header = "<|im_start|>assistant\n";
  for (const char* start : {"<think>", "<think>\n", "<think>\n</think>", "<think>\n\n</think>\n\n"}) {
    if (outline.has(fmt::format("`{}{}`;", header, start))) return header + start;
  }
  return header;
}

FoundRules read_chatml(const TemplateOutline& outline) {
  std::string system;
  for (const char* condition : {"ifloop.firstandmessages[0].role!=`system`;", "`<|im_end|>\n`;else;"}) {
    if (system.empty()) system = outline.between(fmt::format("{}`<|im_start|>system\n", condition), "<|im_end|>\n`");
  }
  const auto add_system = [=](ChatMessages& chat, std::string_view /*where*/) {
    if (chat.front().role != "system" && !system.empty()) chat.insert(chat.begin(), {"system", system});
  };
  const std::string opening = chatml_opening(outline);
  return only_if(has_chatml_turn(outline) && system.find('`') == std::string::npos,
                 {.arrange = add_system, .trims = trims(outline), .opening = opening, .own_texts = {system, opening}});
}

FoundRules read_qwq(const TemplateOutline& outline) {
  return only_if(has_chatml_turn(outline) &&
                     outline.has("ifnotloop.last;setcontent=message.content.split(`</think>`)[-1].lstrip(`\n`);"),
                 {.arrange = [](ChatMessages& chat, std::string_view /*where*/) { arrange_for_qwq(chat); },
                  .opening = chatml_opening(outline)});
}

FoundRules read_qwen3(const TemplateOutline& outline) {
  return only_if(has_chatml_turn(outline) &&
                     outline.has("ifloop.index0>ns.last_query_index;ifloop.lastor(notloop.lastandreasoning_content);"),
                 {.arrange = [](ChatMessages& chat, std::string_view /*where*/) { arrange_for_qwen3(chat); },
                  .opening = chatml_opening(outline)});
}

FoundRules read_qwen3_5(const TemplateOutline& outline) {
  const bool asks_last_question =
      outline.has("ifloop.index0>ns.last_query_index;") || outline.has("istrue)or(loop.index0>ns.last_query_index);");
  return only_if(has_chatml_turn(outline) && asks_last_question && outline.has("content.split(`</think>`)[0]") &&
                     outline.has("setreasoning_content=reasoning_content|trim;") &&
                     outline.has("<think>\n`+reasoning_content+`\n</think>\n\n`+content;else;"),
                 {.arrange = arrange_for_qwen3_5, .opening = chatml_opening(outline)});
}

FoundRules read_olmo3(const TemplateOutline& outline) {
  const std::string system = outline.between("ifnothas_system;`<|im_start|>system\n", "<|im_end|>\n`;");
  const std::string suffix = outline.between("`<|im_start|>system\n`+message.content+`", "<|im_end|>\n`;");
  const auto add_system = [=](ChatMessages& chat, std::string_view /*where*/) {
    for (ChatMessage& message : chat) message.content += message.role == "system" ? suffix : "";
    if (std::ranges::count(chat, "system", &ChatMessage::role) == 0) chat.insert(chat.begin(), {"system", system});
  };
  return only_if(
      !system.empty() && (system + suffix).find('`') == std::string::npos &&
          has_turns_by_role(outline, "<|im_start|>{}\n", "<|im_end|>\n", {"user"}) &&
          outline.has("`<|im_start|>assistant\n`+message.content;ifnotloop.last;`<|im_end|>\n`;else;eos_token;"),
      {.arrange = add_system,
       .last_answer_end = "{}",
       .opening = chatml_opening(outline),
       .own_texts = {system, suffix}});
}

FoundRules read_tulu(const TemplateOutline& outline) {
  return only_if(
      has_turns_by_role(outline, "<|{}|>\n", "\n", {"system", "user"}) &&
          outline.has(fmt::format("ifnotloop.last;{0}+`\n`;else;{0};", "`<|assistant|>\n`+message.content+eos_token")),
      {.answer_end = "{}\n", .last_answer_end = "{}"});
}

FoundRules read_harmony(const TemplateOutline& outline) {
  // The template would write today's date, and so change the corpus each night. This is the day of gpt-oss's release.
  constexpr std::string_view date = "2025-08-05";
  const std::string identity = outline.between("setmodel_identity=`", "`");
  const std::string dates = outline.between("model_identity+`", "`+strftime_now(`%Y-%m-%d`)+`\n\n`;");
  const std::string effort = outline.between("setreasoning_effort=`", "`");
  const std::string channels = outline.between("`Reasoning: `+reasoning_effort+`", "`;");
  const std::string suffix = outline.has("+developer_message+`\n\n`;") ? "\n\n" : "";
  const std::string system = fmt::format("{}{}{}\n\nReasoning: {}{}", identity, dates, date, effort, channels);
  const std::vector<std::string> own_texts{identity, dates, channels, effort};
  return only_if(
      std::ranges::count(own_texts, "") == 0 && system.find('`') == std::string::npos &&
          outline.has("`# Instructions\n\n`+developer_message") &&
          outline.has("`<|start|>assistant<|channel|>final<|message|>`+message.content+`<|return|>`;") &&
          has_turns_by_role(outline, "<|start|>{}<|message|>", "<|end|>", {"user", "assistant<|channel|>final"}),
      {.arrange = [=](ChatMessages& chat, std::string_view where) { arrange_for_harmony(chat, suffix, where); },
       .start = fmt::format("<|start|>system<|message|>{}<|end|>", system),
       .last_answer_end = "<|return|>",
       .opening = "<|start|>assistant",
       .own_texts = own_texts,
       .loose_text = outline.has("`<|start|>assistant`;") ? "" : "<|start|>assistant"});
}

FoundRules read_phi3(const TemplateOutline& outline) {
  const bool skips_empty = outline.has("ifmessage.role==`system`andmessage.content;");
  const auto drop_empty = [=](ChatMessages& chat, std::string_view /*where*/) {
    std::erase_if(
        chat, [&](const ChatMessage& each) { return skips_empty && each.role == "system" && each.content.empty(); });
  };
  return only_if(
      has_turns_by_role(outline, "<|{}|>\n", "<|end|>\n") && outline.has("`<|assistant|>\n`;else;eos_token;"),
      {.arrange = drop_empty, .chat_end = "{}"});
}

FoundRules read_phi4_mini(const TemplateOutline& outline) {
  return only_if(outline.has("inmessages;`<|`+message.role+`|>`+message.content+`<|end|>`;endfor;") &&
                     outline.has("`<|assistant|>`;else;eos_token;"),
                 {.chat_end = "{}"});
}

FoundRules read_phi4(const TemplateOutline& outline) {
  return only_if(has_turns_by_role(outline, "<|im_start|>{}<|im_sep|>", "<|im_end|>"), ChatRules());
}

}  // namespace

const std::vector<ChatForm>& chat_forms() {
  constexpr std::string_view chatml = "<|im_start|>{}\n";
  constexpr std::string_view chatml_end = "<|im_end|>\n";
  static const std::string qwen3_words =
      "namespace ns index last_query_index multi_step_tool reasoning_content split strip lstrip rstrip startswith "
      "endswith";
  static const std::string qwen3_5_words = qwen3_words +
                                           " macro endmacro render_content do_vision_count is_system_content "
                                           "image_count video_count value preserve_thinking";
  static const std::vector<std::string_view> qwen_texts{"<think>", "</think>", "<tool_response>", "</tool_response>"};
  static const std::vector<ChatForm> forms{
      {"<start_of_turn>{}\n", "<end_of_turn>\n", "model", read_gemma, "first_user_prefix", {}},
      {"<|turn>{}\n",
       "<turn|>\n",
       "model",
       read_gemma4,
       "macro endmacro endset namespace range get default split i j ns text part result strip_thinking "
       "enable_thinking preserve_thinking thinking_text thinking_gate captured_content has_content "
       "ns_turn last_user_idx prev_message_type prev_non_tool_role prev_nt next_nt found ns_tr_out flag "
       "continue_same_model_turn continues_into_next",
       {"<|channel>thought", "<|channel>", "<channel|>", "<|tool_response>", "tool_response", "tool_calls", "tool_call",
        "reasoning_content", "reasoning", "content", "developer"}},
      {"<|start_header_id|>{}<|end_header_id|>\n\n",
       "<|eot_id|>",
       "assistant",
       read_llama3,
       "system_message date_string strftime_now tools_in_user_message",
       {"%d %b %Y"}},
      {chatml, chatml_end, "assistant", read_qwq, "split lstrip", qwen_texts},
      {chatml, chatml_end, "assistant", read_qwen3, qwen3_words, qwen_texts},
      {chatml, chatml_end, "assistant", read_qwen3_5, qwen3_5_words, qwen_texts},
      {chatml,
       chatml_end,
       "assistant",
       read_olmo3,
       "eos_token has_system selectattr list",
       {"<think>", "role", "equalto"}},
      {chatml, chatml_end, "assistant", read_chatml, "", {}},
      {"<|{}|>\n", "\n", "assistant", read_tulu, "eos_token", {}},
      {"<|start|>{}<|message|>",
       "<|end|>",
       "assistant<|channel|>final",
       read_harmony,
       "macro endmacro namespace build_system_message model_identity reasoning_effort strftime_now developer_message "
       "thinking last_tool_call name",
       {"<|channel|>analysis", "<|channel|>final", "<|return|>", "# Instructions", "Reasoning: ", "%Y-%m-%d",
        "developer", "thinking", "content"}},
      {"<|{}|>\n", "<|end|>\n", "assistant", read_phi3, "eos_token", {}},
      {"<|{}|>", "<|end|>", "assistant", read_phi4_mini, "eos_token", {}},
      {"<|im_start|>{}<|im_sep|>", "<|im_end|>", "assistant", read_phi4, "", {}}};
  return forms;
}

std::string ChatForm::header_of(std::string_view role) const {
  return replace_all(header, "{}", role == "assistant" ? assistant : role);
}

std::string ChatForm::unexplained(const TemplateOutline& outline, const ChatRules& rules) const {
  if (outline.loose_text != rules.loose_text)
    return fmt::format("it also writes {:?}", shortened(outline.loose_text, 60));
  const std::string known_words = fmt::format(" {} {} ", common_words, words);
  for (const std::string& word : outline.words) {
    if (known_words.find(' ' + word + ' ') == std::string::npos)
      return fmt::format("it uses `{}`", shortened(word, 60));
  }
  std::vector<std::string_view> known(rules.own_texts.begin(), rules.own_texts.end());
  known.insert(known.end(), texts.begin(), texts.end());
  const std::size_t role = header.find("{}");
  known.insert(known.end(), {trim(end), header.substr(0, role), trim(header.substr(role + 2)), assistant, "system",
                             "user", "assistant", "\n"});
  std::erase(known, "");
  for (const std::string& text : outline.strings) {
    std::string rest = text;
    for (const std::string_view piece : known) rest = replace_all(rest, piece, "");
    if (!rest.empty()) return fmt::format("it also writes {:?}", shortened(text, 60));
  }
  return "";
}

}  // namespace mechgraph
