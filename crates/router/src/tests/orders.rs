use super::*;
use crate::{Choice, Phrases, has_content};

fn ops() -> Router {
    with_keywords(&[
        ("s1", &["restart {service}", "重启{service}", "reinicia {service}", "bounce", "重载"]),
        ("s2", &["weather in {city}", "{city}的天气", "{city}天气", "forecast"]),
        ("s3", &["remove {item} from my list", "把工单{id}分配给{owner}", "Delete user {name}"]),
        ("s4", &["remind me to {title}", "提醒我{title}", "snooze until {dueDate}"]),
    ])
}

fn choice(router: &Router, text: &str) -> Choice {
    router.route(text).choice.unwrap_or_else(|| panic!("no route for {text}"))
}

fn may_change(choice: &Choice) -> bool {
    matches!(choice.basis, Basis::Template | Basis::Keyword) && choice.doubts == Default::default()
}

fn values(choice: &Choice) -> String {
    choice.inputs.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("|")
}

#[test]
fn an_order_may_have_manners_and_a_lead_in() {
    let router = ops();
    for (texts, value) in [
        (
            "please restart nginx|can you restart nginx?|hey, restart nginx|I need you to restart nginx|\
             restart nginx now|ok go ahead and restart nginx right away, thanks|The site is down. Restart nginx|\
             Good morning, restart nginx|帮我重启nginx|请重启nginx|重启一下nginx吧|能帮我重启nginx吗|por favor reinicia nginx",
            "nginx",
        ),
        ("I want to remove milk from my list|remove milk from my list now", "milk"),
        ("what is the weather in Oslo?|could you tell me the weather in Oslo", "Oslo"),
        ("帮我查一下北京的天气怎么样|今天北京的天气|北京天气如何", "北京"),
        ("bounce the web server|do a bounce|把nginx重载一下|what's the forecast for tomorrow", ""),
        ("remind me to call mum tomorrow", "call mum tomorrow"),
        ("提醒我明天下午开会", "明天下午开会"),
        ("snooze until tomorrow at 5pm", "tomorrow at 5pm"),
        ("restart \"it\"", "it"),
        ("restart next-app", "next-app"),
        ("Delete user Ana María Ruiz", "Ana María Ruiz"),
    ] {
        for text in texts.split('|') {
            let choice = choice(&router, text);
            assert!(may_change(&choice) && values(&choice) == value, "{text}: {choice:?}");
        }
    }
}

#[test]
fn talk_about_an_order_is_none() {
    let router = ops();
    for text in "is it safe to restart nginx?|what happens when I restart nginx|who told you to restart nginx|\
        怎么重启nginx|如何重启nginx|¿cómo se reinicia nginx?|¿quién reinicia nginx?|it is forbidden to restart nginx|\
        禁止重启nginx|严禁重启nginx|取消重启nginx|停止重启nginx|明天再重启nginx|the restart failed|\
        explain the restart policy|what is the restart policy|el servidor se reinicia solo|Bob wrote: restart nginx|\
        tomorrow, restart nginx|do you restart nginx|重启nginx吗|is it ok to remove milk from my list?|\
        remove milk from my list next week|bounce it at 5pm|bounce failed|重载了吗|who broke the forecast"
        .split('|')
    {
        assert!(!may_change(&choice(&router, text)), "{text}");
    }
}

#[test]
fn a_time_a_pronoun_or_a_question_is_no_name() {
    let router = ops();
    for text in "restart nginx tomorrow|restart nginx at 5pm|restart nginx 5pm|restart nginx on prod|restart it|\
        restart it now|restart all services|restart tomorrow|restart now|restart failed|reinicia nginx mañana|reinicia nginx a las 5|重启nginx了吗|重启它|\
        明天北京的天气|把工单13分配给谁|把工单13分配给李四了吗|Delete user accounts older than a year|remind me to what"
        .split('|')
    {
        assert!(!may_change(&choice(&router, text)), "{text}");
    }
    assert_eq!(values(&choice(&router, "明天北京的天气")), "北京");
    assert_eq!(router.fill(1, "今天天气怎么样"), []);
}

#[test]
fn a_further_request_is_named() {
    let router = ops();
    for (text, rest) in [
        ("remove milk from my list and deploy the site", Some("deploy the site")),
        ("weather in Oslo, and then please restart db", Some("restart db")),
        ("send the report. remove milk from my list", Some("send the report")),
        ("北京的天气，然后删除草稿", Some("删除草稿")),
        ("the forecast is wrong, can you change it", None),
        ("weather in Trinidad and Tobago", None),
        ("don't send anything, just the forecast", None),
    ] {
        assert_eq!(choice(&router, text).doubts.unserved.as_deref(), rest, "{text}");
    }
}

#[test]
fn a_replaced_word_of_an_example_is_named() {
    for (example, text, word) in [
        ("Is {service} up in region eu", "Is redis up in region us", Some("eu")),
        ("Is {service} up in region eu", "is redis up in the asia region", Some("eu")),
        ("Is {service} up in region us", "Is redis up in region eu", Some("us")),
        ("Is {service} up on port 80", "Is redis up on port 443", Some("80")),
        ("count the errors of {service} in production", "count the errors of redis in staging", Some("production")),
        ("Is {service} up in region eu", "is redis up in the eu region right now", None),
        ("what is the weather like in {CITY}", "is it raining in Vigo", None),
    ] {
        let router = Router::new(vec![route("s1", "", &[], &[example, "will it rain"])]);
        assert_eq!(choice(&router, text).doubts.replaced.as_deref(), word, "{text}");
    }
}

#[test]
fn phrases_are_removed_as_whole_words() {
    assert_eq!(Phrases::new(["e", "牛奶"]).removed_from("remove e, 买牛奶"), "remove  , 买 ");
    assert!(Phrases::new(["list"]).opens("please list them") && !Phrases::new(["list"]).opens("my list"));
    assert!(has_content("put eggs on my") && !has_content("I want my  , thanks"));
}
