//! Which of a CRUD skill's actions a request asks for.

use std::sync::LazyLock;

use skillfile_lang::{Map, Value};
use skillfile_router::{Phrases, has_content, literals, slots};

use crate::definition::Definition;

const VERBS: [(&str, &str); 4] = [
    (
        "query",
        "show|view|display|find|search|look up|what are|what is|what's|which|how many|\
         查看|查询|查找|搜索|列出|显示|看看|看一下|看下|查一下|查下|有哪些|有什么|有啥|是什么|是多少|\
         muestra|muéstrame|mostrar|enséñame|listar|ver|busca|buscar|cuáles|qué hay",
    ),
    (
        "create",
        "add|create|new|save|put|append|insert|jot|write down|note down|\
         添加|新增|新建|创建|记下|记一下|记到|加上|加到|加入|加进|加个|加一|放到|放进|写到|\
         añade|añadir|añádeme|agrega|agregar|crea|crear|apunta|apuntar|apúntame|anota|anotar|guarda|guardar|pon|ponme|\
         poner|mete|incluye",
    ),
    (
        "update",
        "update|change|set|mark|edit|rename|modify|move|postpone|reschedule|put off|\
         修改|更新|改成|改为|改到|标记|推迟|\
         actualiza|actualizar|cambia|cambiar|modifica|modificar|edita|marca",
    ),
    (
        "delete",
        "delete|remove|drop|clear|erase|take out|cross out|get rid of|discard|cancel|\
         删除|删掉|删了|删去|移除|清空|去掉|划掉|拿掉|取消|\
         borra|borrar|elimina|eliminar|quita|quitar|quítame|tacha|tachar|saca|sacar|cancela",
    ),
];

/// They ask for a listing only at the start of a request: elsewhere, `list` is a noun.
const QUERY_OPENERS: &str = "list|get|see|read|check|open|print|tell me|give me|lista|dime|dame|lee|查|看|打开";
const QUESTIONS: &str =
    "what|whats|who|when|where|how|is|are|do i|did i|anything|qué|cuál|quién|cuándo|dónde|hay|有没有";
/// With "off", they delete.
const TAKERS: &str = "take|cross|tick|check|scratch|strike|knock|get";
/// They update, unless the request asks what is so.
const FINISHERS: &str = "done|finish|finished|complete|completed|完成|做完|completa|termina|hecho|hecha";

/// `is_mention` is for a request that does not plainly order what the skill's words stand for.
pub(super) fn action(definition: &Definition, text: &str, filled: &Map, is_mention: bool) -> Option<&'static str> {
    static ACTIONS: LazyLock<[(&str, Phrases); 4]> =
        LazyLock::new(|| VERBS.map(|(action, verbs)| (action, Phrases::new(verbs.split('|')))));
    static HINTS: LazyLock<[Phrases; 5]> =
        LazyLock::new(|| [QUERY_OPENERS, QUESTIONS, TAKERS, "off", FINISHERS].map(|it| Phrases::new(it.split('|'))));
    let [openers, questions, takers, off, finishers] = &*HINTS;
    let frame = Phrases::new(filled.values().filter_map(Value::as_str)).removed_from(text);
    let has = |phrases: &Phrases| phrases.longest(&frame).is_some();
    let is_authors_question = !filled.is_empty() && !is_mention && questions.opens(&frame);
    let found: Vec<_> = ACTIONS.iter().filter(|(_, verbs)| has(verbs)).collect();
    match found.iter().map(|(action, _)| *action).collect::<Vec<_>>().as_slice() {
        _ if is_authors_question => Some("query"),
        [] if has(off) && takers.opens(&frame) => Some("delete"),
        [action] | ["query", action] => Some(action),
        [] if (filled.is_empty() || !is_mention) && (openers.opens(&frame) || questions.opens(&frame)) => Some("query"),
        [] if has(finishers) => Some("update"),
        [] if has_other_words(definition, &frame, !filled.is_empty()) => None,
        [] if filled.is_empty() => Some("query"),
        [] => Some("create"),
        _ => None,
    }
}

/// Words that are not the author's may be a verb that is not known, or a value that no slot took.
fn has_other_words(definition: &Definition, frame: &str, is_filled: bool) -> bool {
    let templates = definition.keywords.iter().chain(&definition.examples).filter(|it| !slots(it).is_empty());
    let keywords = definition.keywords.iter().filter(|it| slots(it).is_empty());
    let own = templates.filter(|_| is_filled).chain(keywords).flat_map(|source| literals(source));
    has_content(&Phrases::new(own).removed_from(frame))
}
