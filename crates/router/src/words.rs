//! The word lists by which an order is told from talk about one, in English, Spanish and Chinese. A model wrote them.

use std::sync::LazyLock;

use crate::clause::Wording;

macro_rules! wording {
    ($($(#[$doc:meta])* $name:ident = $list:literal;)*) => {
        $($(#[$doc])* pub static $name: LazyLock<Wording> = LazyLock::new(|| Wording::new($list));)*
    };
}

wording! {
    /// All that may stand before an order, besides the politeness of any request.
    ORDERING = "just|now|so|well|yes|yeah|sure|alright|also|then|quickly|immediately|urgently|right now|there|\
        good morning|good afternoon|good evening|thanks|go|go ahead and|try to|try and|help me|help me to|let's|lets|\
        let us|can we|could we|are you able to|would you mind|be so kind as to|i need|i want|i'd like|i would like|\
        i need to|i want to|i wanna|i'd like to|i would like to|i have to|we need to|we want to|we have to|\
        i need you to|i want you to|i'd like you to|i would like you to|we need you to|time to|it's time to|\
        remember to|don't forget to|make sure to|make sure you|be sure to|run|run a|run the|do a|do the|start a|\
        start the|execute|perform a|trigger a|i need a|i want a|\
        porfa|ahora|ya|vale|bueno|venga|buenos días|buenas tardes|buenas|quiero|necesito|quisiera|quiero que|\
        necesito que|me gustaría|puede|podría|me puedes|me podrías|hay que|vamos a|ayúdame a|ejecuta|haz un|haz una|\
        你|您|您好|早上好|好的|那|就|先|快|去|来|现在|現在|马上|馬上|立即|立刻|赶紧|直接|给我|給我|替我|为我|我要|我想|\
        我想要|我需要|我要你|需要|能|能否|能不能|可以|可不可以|记得|别忘了|执行|运行";

    /// What may stand before a keyword that is a thing to look up.
    ASKING = "what is|what's|whats|what are|how is|how's|hows|show|show me|tell me|give me|get|get me|check|look up|\
        know|see|the|my|our|a|current|latest|today's|dime|dame|muestra|muéstrame|saber|ver|qué|cuál es|cómo está|\
        qué tal|el|la|los|las|mi|mis|查|查询|查看|查查|看|看看|问|一下|告诉我|知道|今天|今天的|我的";

    /// And what may follow it.
    ASKED = "like|is|怎么样|怎样|如何|是什么|是多少|多少";

    /// As in "加到购物清单里", they add nothing to the noun before them.
    WITHIN = "里|里面|中|上|去";

    NOW = "now|right now|right away|immediately|asap|today|ahora|ahora mismo|ya|hoy|今天|现在|一下";

    LATER = "tomorrow|tonight|later|mañana|esta noche|más tarde|明天|后天|今晚";

    /// Other words that place something in time.
    TIMES = "yesterday|ago|soon|sometime|someday|eventually|next|last|every|daily|weekly|nightly|hourly|monthly|noon|\
        midnight|overnight|morning|afternoon|evening|weekend|o'clock|pm|monday|tuesday|wednesday|thursday|friday|\
        saturday|sunday|minutes|hours|days|weeks|ayer|anoche|próximo|próxima|cada|a las|a la una|lunes|martes|\
        miércoles|jueves|viernes|sábado|domingo|minutos|horas|昨天|前天|明早|明晚|早上|上午|中午|下午|晚上|凌晨|下周|\
        下个月|上周|周末|周一|周二|周三|周四|周五|周六|周日|星期|每天|每周|稍后|待会|等会|一会|晚点|以后|之前|以前|分钟|小时|时候";

    QUESTIONS = "what|who|whom|whose|which|where|why|how|qué|quién|quiénes|cuál|dónde|cómo|cuándo|\
        谁|誰|什么|什麼|哪|怎么|怎麼|怎样|如何|为何|多久|多少|是否|是不是|会不会|要不要|有没有";

    /// They make a statement of the words around them.
    STATEMENTS = "is|are|was|were|has|had|does|did|will|would|should|isn't|didn't|doesn't|failed|fails|worked|works|\
        took|takes|es|está|fue|falló|失败|成功|会导致|很";

    /// They narrow down what comes before them.
    QUALIFIERS = "at|on|in|for|from|with|by|than|that|since|during|over|under|via|using|only|again|maybe|\
        en|con|para|que|desde|durante|otra vez|以外|超过";

    /// They open a value that stands for many things.
    QUANTIFIERS = "all|every|each|any|both|some|todos|todas|cada|所有|全部|每个";

    /// A value that is one of these does not say what is meant.
    PRONOUNS = "it|this|that|them|these|those|him|her|one|this one|that one|something|anything|everything|nothing|\
        someone|somebody|anyone|everyone|everybody|all|both|it all|all of them|yourself|itself|there|here|\
        eso|esto|ese|esa|este|esta|él|ella|ellos|algo|todo|todos|alguien|nada|\
        它|他|她|它们|他们|她们|这|那|这个|那个|这些|那些|这里|那里|全部|所有";

    /// They open a clause, and no item of a list.
    SUBJECTS = "i|we|you|it|he|she|they|that|this|there|then|also|please|can|could|yo|luego|después|también|我|你";

    /// Verbs that ask for a change.
    CHANGES = "add|apply|approve|archive|assign|block|book|build|buy|call|cancel|change|clean|clear|close|commit|copy|\
        create|delete|deploy|destroy|disable|drain|drop|edit|email|empty|enable|erase|evict|flush|grant|install|\
        kill|launch|lock|make|mark|merge|migrate|move|notify|open|order|pause|pay|play|point|post|publish|purge|push|\
        put|reboot|rebuild|redeploy|refund|release|reload|remind|remove|rename|renew|reset|restart|restore|resume|\
        revert|revoke|roll|rollback|rotate|run|save|scale|schedule|send|set|shut|shutdown|start|stop|switch|sync|\
        take|terminate|transfer|turn|uninstall|unlock|update|upgrade|upload|wipe|write|\
        abre|actualiza|agrega|añade|apaga|apunta|asigna|borra|cambia|cancela|cierra|compra|crea|despliega|detén|\
        elimina|enciende|envía|guarda|instala|llama|manda|paga|pon|quita|recuérdame|reinicia|reiniciar|\
        把|重启|重啟|删除|刪除|删掉|添加|新建|创建|修改|更新|发送|发布|部署|关闭|打开|启动|停止|取消|清空|清理|安装|卸载|分配|\
        提醒|设置|回滚|备份|重置|通知|买";

    /// Verbs that ask for an answer.
    LOOK_UPS = "show|list|tell|give|get|check|find|search|look|read|dime|dame|muestra|muéstrame|busca|查|看|告诉|列出|显示";
}
