#include "load/text/chat_template.hpp"

#include <algorithm>

#include <array>
#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/text/pattern.hpp"
#include "load/text/template_outline.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t max_template_bytes = 1 << 16;

/// All that the templates of Gemma 1 to 3, Llama 3 to 3.3, Qwen 1.5 to 3 and SmolLM2 use.
constexpr std::string_view known_words =
    "if elif else endif for endfor in set not and or is defined none true false string iterable mapping loop first "
    "last "
    "index0 length trim messages message loop_messages role content bos_token add_generation_prompt raise_exception "
    "first_user_prefix item type text system_message date_string strftime_now "
    "namespace ns index last_query_index reasoning_content enable_thinking split strip lstrip rstrip startswith "
    "endswith "
    "tools tool t custom_tools builtin_tools tools_in_user_message first_user_message multi_step_tool tool_calls "
    "tool_call "
    "function name arguments arg_name arg_val items tojson indent reject join";

bool is_only(const Pattern& allowed, std::string_view text) {
  bool is_explained = true;
  allowed.split(text, [&](std::string_view /*piece*/, bool matched) { is_explained = is_explained && matched; });
  return is_explained;
}

std::string_view stripped(std::string_view text) {
  return without_trailing_space(without_leading_space(text));
}

std::string without_first_line_ends(std::string text) {
  return text.erase(0, text.find_first_not_of('\n'));
}

/// Qwen3's text for an answer.
std::string with_reasoning(const ChatMessage& message, bool answers_last_question, bool is_last) {
  constexpr std::string_view open = "<think>";
  constexpr std::string_view close = "</think>";
  std::string content = message.content;
  std::string reasoning = message.reasoning.value_or("");
  if (const std::size_t end = content.find(close); !message.reasoning && end != std::string::npos) {
    const std::size_t begin = content.rfind(open, end);
    reasoning =
        without_first_line_ends(content.substr(0, end).substr(begin == std::string::npos ? 0 : begin + open.size()));
    content = without_first_line_ends(content.substr(content.rfind(close) + close.size()));
  }
  if (!answers_last_question || (!is_last && reasoning.empty())) return content;
  reasoning.erase(reasoning.find_last_not_of('\n') + 1);
  return fmt::format("{}\n{}\n{}\n\n{}", open, without_first_line_ends(reasoning), close,
                     without_first_line_ends(content));
}

void arrange_reasoning(std::vector<ChatMessage>& messages) {
  const bool has_question = std::ranges::count(messages, "user", &ChatMessage::role) > 0;
  bool is_after_questions = has_question;
  for (auto message = messages.rbegin(); message != messages.rend(); ++message) {
    if (message->role == "user") is_after_questions = false;
    if (message->role == "assistant")
      message->content = with_reasoning(*message, is_after_questions, message == messages.rbegin());
  }
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view jinja, const std::string& bos_token, const std::string& origin) {
  std::string fault = "it has over 64 KiB";
  if (jinja.size() <= max_template_bytes) {
    const TemplateOutline outline(jinja);
    if (outline.words.contains("bos_token")) start_ = bos_token;
    fault = read_form(outline) ? unexplained(outline) : "its turns are written in another way";
  }
  if (fault.empty()) return;
  bad_input("the chat template in {} is not of the Gemma, Llama 3 or ChatML form: {}. {}", origin, fault, chat_advice);
}

bool ChatTemplate::read_form(const TemplateOutline& outline) {
  const std::string_view content = outline.has("+message.content|trim+") ? "message.content|trim" : "message.content";
  const auto has_turn = [&](std::string_view before, std::string_view after) {
    return outline.has(fmt::format("{}+{}+{}", before, content, after));
  };
  trims_ = content.ends_with("trim");
  opens_last_turn_ = !outline.words.contains("add_generation_prompt");
  if (outline.has("`<start_of_turn>`+role+`\n`") && outline.has("setrole=`model`")) {
    form_ = Form::gemma;
    merges_system_ = outline.has("`\n`+(first_user_prefixifloop.firstelse``);") && outline.has("message.content|trim;");
    trims_ = trims_ || merges_system_;
    opens_last_turn_ = opens_last_turn_ && outline.has("`<start_of_turn>model\n`");
    return merges_system_ || (has_turn("role+`\n`", "`<end_of_turn>\n`;") && !outline.words.contains("system_message"));
  }
  if (has_turn("`<|start_header_id|>`+message.role+`<|end_header_id|>\n\n`", "`<|eot_id|>`;")) {
    form_ = Form::llama3;
    opens_last_turn_ = opens_last_turn_ && outline.has("assistant<|end_header_id|>");
    if (!outline.words.contains("system_message")) return true;
    // Llama 3.2 would write today's date, and so change the corpus each night. It falls back on a fixed one.
    const std::string date = outline.between("setdate_string=`", "`");
    system_preamble_ = fmt::format("Cutting Knowledge Date: {}\nToday Date: {}\n\n",
                                   outline.between("`Cutting Knowledge Date: ", "\n`"), date);
    return !date.empty() && outline.has("`Today Date: `+date_string+`\n\n`;") && outline.has("setsystem_message=``;");
  }
  opens_last_turn_ = opens_last_turn_ && outline.has("`<|im_start|>assistant\n`");
  if (outline.has("`<|im_start|>assistant\n<think>\n`;")) answer_start_ = "<think>\n";
  thinks_ = outline.has("ifloop.index0>ns.last_query_index;ifloop.lastor(notloop.lastandreasoning_content);");
  for (const char* condition : {"ifloop.firstandmessages[0].role!=`system`;", "`<|im_end|>\n`;else;"}) {
    if (default_system_.empty())
      default_system_ = outline.between(fmt::format("{}`<|im_start|>system\n", condition), "<|im_end|>\n`");
  }
  constexpr std::string_view header = "`<|im_start|>`+message.role+`\n`";
  const bool has_whole_turn =
      has_turn(header, "`<|im_end|>\n`;") || outline.has(fmt::format("{}+content+`<|im_end|>\n`;", header));
  return has_whole_turn && default_system_.find('`') == std::string::npos &&
         !outline.words.contains("system_message") && thinks_ == outline.words.contains("reasoning_content");
}

std::string ChatTemplate::unexplained(const TemplateOutline& outline) const {
  static const Pattern of_turns(
      R"(<\|(?:im_start|im_end|start_header_id|end_header_id|eot_id)\|>|<(?:start_of_turn|end_of_turn|start_of_image)>)"
      R"(|</?think>|system|user|assistant|model|image|text|\n|\d+ \w+ \d+|%d %b %Y|(?:Cutting Knowledge|Today) Date: [\w ]*)");
  static const Pattern of_tools(
      R"([\s\S]*(?:[Tt]ool|function|python|code_interpreter|variables|arguments|parameters|equalto|\.call|eom_id|"name")[\s\S]*|[^\p{L}]+)");
  if (!outline.loose_text.empty()) return fmt::format("it also writes {:?}", shortened(outline.loose_text, 60));
  const std::vector<std::string_view> known = split(known_words, ' ');
  for (const std::string& word : outline.words) {
    if (std::ranges::count(known, word) == 0) return fmt::format("it uses `{}`", shortened(word, 60));
  }
  for (const std::string& text : outline.strings) {
    const std::string rest = default_system_.empty() ? text : replace_all(text, default_system_, "");
    if (is_only(of_turns, rest) || (outline.words.contains("tools") && is_only(of_tools, text))) continue;
    return fmt::format("it also writes {:?}", shortened(text, 60));
  }
  return "";
}

std::string ChatTemplate::turn(std::string_view role, std::string_view content) const {
  if (form_ == Form::gemma) return fmt::format("<start_of_turn>{}\n{}", role == "assistant" ? "model" : role, content);
  if (form_ == Form::llama3) return fmt::format("<|start_header_id|>{}<|end_header_id|>\n\n{}", role, content);
  return fmt::format("<|im_start|>{}\n{}", role, content);
}

void ChatTemplate::arrange_for_gemma(std::vector<ChatMessage>& messages, std::string_view where) const {
  if (messages.front().role == "system") {
    if (!merges_system_)
      bad_input("{}: this model's chat template takes no system turn. Put its text into the first of the user's",
                where);
    if (messages.size() > 1) messages[1].content.insert(0, messages.front().content + "\n\n");
    messages.erase(messages.begin());
  }
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if ((messages[i].role == "user") == (i % 2 == 0)) continue;
    bad_input(
        "{}: this model's chat template needs user and assistant to take turns, starting with the user. Mend or remove "
        "this chat",
        where);
  }
}

std::string ChatTemplate::render(std::vector<ChatMessage> messages, std::string_view where) const {
  const bool has_system = messages.front().role == "system";
  // Gemma 3 leaves the system's text as it is.
  for (std::size_t i = merges_system_ && has_system ? 1 : 0; trims_ && i < messages.size(); ++i) {
    messages[i].content = std::string(stripped(messages[i].content));
  }
  if (!has_system && !(default_system_ + system_preamble_).empty())
    messages.insert(messages.begin(), {"system", default_system_});
  messages.front().content.insert(0, system_preamble_);
  if (thinks_) arrange_reasoning(messages);
  if (form_ == Form::gemma) arrange_for_gemma(messages, where);
  const std::string_view end =
      std::array{"<end_of_turn>\n", "<|eot_id|>", "<|im_end|>\n"}[static_cast<std::size_t>(form_)];
  std::string text = start_;
  for (const ChatMessage& message : messages) text.append(turn(message.role, message.content)).append(end);
  if (writes_prompts_ && !messages.empty() && messages.back().role == "assistant")
    return text.substr(0, text.size() - end.size());
  return writes_prompts_ || opens_last_turn_ ? text + turn("assistant", answer_start_) : text;
}

ChatTemplate ChatTemplate::for_prompts() const {
  ChatTemplate copy = *this;
  copy.writes_prompts_ = true;
  return copy;
}

}  // namespace mechgraph
